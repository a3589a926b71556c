#include "capture/probes/reloads.h"

#include "capture/state/range_table.h"

struct reloads {
    GArray *loader_links; /* int; NULL until dlopen is probed */
    u32 displacements;    /* the space's, at the last rescan */
};

static void publish_tags(struct tracee *tracee)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    struct process *process = tracee->process;
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    for (size_t i = 0; i < count; i++) {
        if (mappings[i].tag && !mappings[i].gone)
            range_table__want(ranges, &mappings[i], mappings[i].tag);
    }
    range_table__update(process->tagged, &process->tagged_count, ranges);

    const struct code_range *left = (const struct code_range *)ranges->data;

    process->tagged_overflow.start = ranges->len ? left[0].start : 0;
    process->tagged_overflow.end = ranges->len ? left[ranges->len - 1].end : 0;
}

static bool may_be_stale(const void *key_data, const void *value G_GNUC_UNUSED, void *data)
{
    const struct place_key *key = key_data;
    const struct tracee *tracee = data;

    return key->tracee_id == tracee->id && space__was_displaced(tracee->space, key->place);
}

/* What the tracer has told the probes about an address. They ask again. */
static void forget_answers(struct tracee *tracee)
{
    const struct kernel *kernel = tracee->session->kernel;

    SWEEP(kernel, unwind_steps, may_be_stale, tracee);
    SWEEP(kernel, return_sites, may_be_stale, tracee);
    SWEEP(kernel, pcontrol_sites, may_be_stale, tracee);
}

static bool calls_mpi_from_a_library(const struct tracee *tracee)
{
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    for (size_t i = 0; i < count; i++) {
        if (!module__is_program(mappings[i].module) &&
            library__module_role(mappings[i].module) == MODULE_APPLICATION)
            return true;
    }
    return false;
}

static void probe_loader(struct tracee *tracee)
{
    const struct mapping *loader =
        space__mapping_at(tracee->space, space__lookup(tracee->space, "dlopen"));
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    static const char *const names[] = {"dlopen", "dlmopen"};

    tracee->reloads->loader_links = g_array_new(FALSE, FALSE, sizeof(int));
    if (!loader)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        probes__append_entry(probes, loader->module, module__find_symbol(loader->module, names[i]),
                             (union probe_cookie){0});
    if (!probes->len)
        return;

    int link = links__attach(PROGRAM_FD(tracee->session->kernel, on_dlopen),
                             module__fd(loader->module), probes, tracee->pid);

    if (link >= 0)
        g_array_append_val(tracee->reloads->loader_links, link);
}

/* Whether the process waits for a rescan between loading code and calling MPI from it. */
static bool waits_for_rescans(const struct tracee *tracee)
{
    if (tracee->process->refuses_holds)
        return false;
    return tracee->has_agent || (!tracee->session->kernel->lacks && tracee->reloads->loader_links &&
                                 tracee->reloads->loader_links->len);
}

void reloads__follow(struct tracee *tracee)
{
    u32 displacements = space__displacements(tracee->space);

    if (tracee->by_agent)
        publish_tags(tracee);
    if (!tracee->mpi_probes)
        return;
    tracee->reloads = tracee->reloads ?: g_new0(struct reloads, 1);
    if (displacements != tracee->reloads->displacements && tracee->process->hit_count) {
        forget_answers(tracee);
        if (!waits_for_rescans(tracee) && calls_mpi_from_a_library(tracee))
            record__add_note(tracee->job->record,
                             "A library was loaded where another had been, and the rank did not "
                             "wait for the tracer. Its first calls may be shown in the other.");
    }
    tracee->reloads->displacements = displacements;
    publish_tags(tracee);
    if (!tracee->has_agent && !tracee->reloads->loader_links && calls_mpi_from_a_library(tracee))
        probe_loader(tracee);
}

void reloads__detach(struct tracee *tracee)
{
    g_autofree struct reloads *reloads = g_steal_pointer(&tracee->reloads);
    g_autoptr(GArray) links = reloads ? reloads->loader_links : NULL;

    if (links)
        links__close_all_later(links);
}
