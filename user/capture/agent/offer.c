#include "capture/agent/offer.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "capture/collect/agent_checks.h"
#include "capture/collect/breakdown.h"
#include "capture/collect/trace.h"
#include "capture/files/system_calls.h"
#include "capture/kernel/selection.h"
#include "capture/probes/markers.h"
#include "capture/probes/probe_toggle.h"
#include "capture/state/code_roles.h"
#include "capture/state/untraced.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define TIMING_SHARE 6 /* clocking repeats may take one part in this many of the budget */

/* The counter agrees between CPUs, and runs evenly, if the kernel itself goes by it. */
static bool has_cycle_counter(struct session *session)
{
    g_autofree char *source = NULL;

    if (!session->clock_source && g_file_get_contents(CLOCK_SOURCE, &source, NULL, NULL))
        session->clock_source = g_intern_string(source);
    return !g_strcmp0(session->clock_source, "tsc\n") ||
           !g_strcmp0(session->clock_source, "arch_sys_counter\n");
}

static bool is_wanted(const struct tracee *tracee)
{
    return tracee->session->options.check_buffers ? agent_checks__are_on(tracee)
                                                  : agent_link__is_wanted(tracee);
}

static bool open_segment(struct tracee *tracee)
{
    const struct session *session = tracee->session;
    double budget_percent = tracee__budget_percent(tracee);

    if (!agent_link__open(tracee))
        return false;

    struct rank_segment *segment = tracee->agent->segment;
    struct process *process = &segment->process;

    segment->orders = (struct agent_orders){
        .settings = session->settings,
        .timing_ppm = budget_percent * 1e4 / TIMING_SHARE,
        .files_ppm = tracee->library ? budget_percent * 1e4 * FILES_BUDGET_SHARE : 0,
        .is_exact = tracee->overrides.exact || session->options.mode == MODE_EXACT,
        .is_recorder = tracee->by_agent,
        .may_become_recorder = !tracee->by_agent,
        .reports_exit = !kernel__has_bpf(session->kernel),
        .has_cycle_counter = has_cycle_counter(tracee->session)};
    if (session->options.check_buffers)
        segment->guard.is_forbidden = g_getenv("MPITRACE_NO_WATCHPOINTS") != NULL;
    process->tracee_id = tracee->id;
    process->start_ns = tracee->process->start_ns;
    process->trust_requests_after_ns = probe_toggle__agent_trusts_after_ns(session);
    breakdown__prepare_for_agent(tracee, &process->breakdown);
    if (tracee->by_agent) {
        tracee->process->trust_requests_after_ns = process->trust_requests_after_ns;
        tracee->process->breakdown = process->breakdown;
    }
    trace__follow_agent(tracee);
    return true;
}

static void add_hook(struct tracee *tracee, struct hook hook)
{
    struct agent_link *link = tracee->agent;

    if (hook.kind != HOOK_MARKER_POINTER &&
        !g_hash_table_add(link->hooked, GSIZE_TO_POINTER(hook.address)))
        return;
    if (link->hook_count == MAX_HOOKS) {
        link->is_bypassed = true;
        return;
    }
    if (hook.kind != HOOK_UNCOUNTED) {
        link->has_hook[hook.function] = true;
        tracee->coverage.covered[hook.function] |= tracee->by_agent;
    }
    link->segment->hooks[link->hook_count++] = hook;
    __atomic_store_n(&link->segment->orders.hook_count, link->hook_count, __ATOMIC_RELEASE);
}

static void add_entry_points(struct tracee *tracee, GArray *owned_entries, u64 bias)
{
    g_autoptr(GArray) entries = owned_entries;
    struct session *session = tracee->session;

    FOR_EACH_ELEMENT (struct entry_point, entry, entries) {
        unsigned function = catalog__id(&session->catalog, entry->name);
        struct hook hook = {entry->symbol->address + bias, function,
                            entry->fortran ? HOOK_FORTRAN : HOOK_C};

        if (!selection__has(&session->options, function))
            hook.kind = HOOK_UNCOUNTED;
        if (!function || (hook.kind == HOOK_UNCOUNTED &&
                          (entry->fortran || !outdates_repeats(&session->catalog.rules[function]))))
            continue;
        if (!entry->ambiguous)
            add_hook(tracee, hook);
        else if (tracee->by_agent)
            record__add_note(tracee->job->record,
                             "%s is not counted: other MPI functions have the same address.",
                             entry->name);
    }
}

static void examine(struct tracee *tracee, const struct mapping *mapping)
{
    struct module *module = mapping->module;
    u64 pointer = 0;

    if (module == tracee->library)
        add_entry_points(tracee, library__entry_points(module), mapping->bias);
    else if (tracee->library && !module__is_program(module) &&
             code_roles__of_module(tracee, module) == CODE_WRAPPER)
        add_entry_points(tracee, library__fortran_entry_points(module), mapping->bias);
    if (!markers__reach_agent(module, &pointer)) {
        tracee->agent->is_bypassed = true;
        if (tracee->by_agent)
            record__add_note(tracee->job->record,
                             "The regions and tags of %s are missing: only probes can see its "
                             "markers. Build it with the headers of this version.",
                             module__path(module));
    }
    if (tracee->session->options.check_buffers && !markers__watches_reach_agent(module))
        record__add_note(tracee->job->record,
                         "The watches of %s were not set. Build it with the headers of this "
                         "version, or use --recorder probes.",
                         module__path(module));
    if (pointer)
        add_hook(tracee, (struct hook){pointer + mapping->bias, .kind = HOOK_MARKER_POINTER});
}

static gpointer place_of(const struct mapping *mapping)
{
    return GSIZE_TO_POINTER(with_code_tag(mapping->start, mapping->tag));
}

/* The agent must not take whatever comes to such an address for an MPI function. */
static bool has_lost_hooked_code(const struct tracee *tracee)
{
    GHashTableIter examined;
    gpointer place, has_hooks;

    g_hash_table_iter_init(&examined, tracee->agent->examined);
    while (g_hash_table_iter_next(&examined, &place, &has_hooks)) {
        const struct mapping *now =
            space__mapping_at(tracee->space, without_code_tag(GPOINTER_TO_SIZE(place)));

        if (now && !now->gone && place_of(now) == place)
            continue;
        if (has_hooks)
            return true;
        g_hash_table_iter_remove(&examined);
    }
    return false;
}

/* A file that is loaded again may be at another address, so each place counts. */
static void examine_new_code(struct tracee *tracee)
{
    struct agent_link *link = tracee->agent;
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    if (has_lost_hooked_code(tracee)) {
        g_hash_table_remove_all(link->examined);
        g_hash_table_remove_all(link->hooked);
        link->segment->orders.hook_count = link->hook_count = 0;
        link->segment->orders.hook_lists++;
    }
    for (size_t i = 0; i < count; i++) {
        u32 hooks_before = link->hook_count;

        if (mappings[i].gone || g_hash_table_contains(link->examined, place_of(&mappings[i])))
            continue;
        examine(tracee, &mappings[i]);
        g_hash_table_insert(link->examined, place_of(&mappings[i]),
                            GINT_TO_POINTER(link->hook_count != hooks_before));
    }
}

void offer__update(struct tracee *tracee)
{
    const struct process *known = tracee->process;
    struct process *told;

    if (!tracee->agent)
        return;
    told = &tracee->agent->segment->process;
    tracee->agent->segment->orders.has_library = tracee->library != NULL;
    told->layout = known->layout;
    memcpy(told->ranges, known->ranges, sizeof(known->ranges));
    memcpy(told->tagged, known->tagged, sizeof(known->tagged));
    told->tagged_overflow = known->tagged_overflow;
    told->python = known->python;
    __atomic_store_n(&told->has_python, known->has_python, __ATOMIC_RELEASE);
    told->range_count = known->range_count;
    told->tagged_count = known->tagged_count;
    told->refuses_holds = known->refuses_holds;
    tracee->agent->segment->orders.displacements = space__displacements(tracee->space);
}

bool offer__make(struct tracee *tracee, int *fds)
{
    g_autoptr(GError) error = NULL;

    if (!tracee->agent && is_wanted(tracee) && !open_segment(tracee) && tracee->by_agent) {
        fail(&error, "cannot trace process %d: no memory can be shared with it: %s", tracee->pid,
             g_strerror(errno));
        untraced__note(tracee->session, tracee->pid, error);
    }

    struct agent_link *link = tracee->agent;

    if (!link)
        return false;
    examine_new_code(tracee);
    offer__update(tracee);
    if (link->is_mapped || link->segment->state != AGENT_ABSENT || tracee->process->began_init)
        return false;
    fds[0] = link->fd;
    fds[1] = link->job->fd;
    return true;
}
