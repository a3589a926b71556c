#include "capture/probes/coverage.h"

#include "base/clock.h"
#include "capture/kernel/selection.h"
#include "capture/probes/callable_functions.h"
#include "capture/probes/mpi_probes.h"
#include "capture/probes/probe_toggle.h"
#include "elf/hooks.h"

#define MAX_LISTED_LATE 32 /* functions that the report names though no call of theirs was seen */

/* Placing a probe visits every process on the library, so its cost grows with their square. */
#define MAX_FULLY_PROBED_RANKS 8

static void note(struct tracee *tracee, const char *text, const struct entry_point *entry)
{
    record__add_note(tracee->job->record, "%s is not counted: %s.", entry->name, text);
}

static bool add_entry_points(struct tracee *tracee, struct module *module, const GArray *entries,
                             const bool *wanted, GError **error)
{
    struct session *session = tracee->session;
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));

    for (guint i = 0; i < entries->len; i++) {
        const struct entry_point *entry = &g_array_index(entries, struct entry_point, i);
        unsigned function = catalog__id(&session->catalog, entry->name);
        union probe_cookie cookie = {.function = function, .fortran = entry->fortran};
        /* Under --mode sample, most are never attached. */
        bool is_sampled = session->options.mode == MODE_SAMPLE &&
                          probe_set__is_off(tracee->mpi_probes->probes, function);

        if (!wanted[function] || (function && !selection__has(&session->options, function)))
            continue;
        if (!function)
            note(tracee, "the library has too many functions that mpitrace does not know", entry);
        else if (entry->ambiguous)
            note(tracee, "other MPI functions have the same address", entry);
        else if (is_sampled)
            g_array_append_vals(probes, &(struct probe){.cookie = cookie}, 1);
        else if (!probes__append_call(probes, module, entry->symbol, cookie))
            note(tracee, "its code is not in the library's file", entry);
    }
    return probe_set__add(tracee->mpi_probes->probes, module, probes, error);
}

/*
 * A long attach must not meet held threads, which yield the CPU with a lock that it needs. There
 * are none while ranks wait at the gate, or are frozen as `attach` comes to them.
 */
static bool can_afford_all(const struct tracee *tracee)
{
    return !links__are_classic() && tracee->local_ranks <= MAX_FULLY_PROBED_RANKS &&
           !tracee->process->probed_ns && (tracee->from_start || tracee->process->frozen);
}

static void find_wanted(struct tracee *tracee, bool *functions)
{
    bool all = tracee->session->options.mode == MODE_SAMPLE;
    bool may_look_up = !all && callable_functions__find(tracee->space, tracee->library, functions);

    /* Where nothing waits for the tracer, a plug-in could run before it has its probes. */
    all |= (may_look_up || !tracee->from_start) && can_afford_all(tracee);
    tracee->coverage.has_unprobed_functions = may_look_up && !all;
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        functions[function] |=
            all || !function || tracee->session->catalog.rules[function].class == CLASS_INIT;
}

/* The code that imports these was mapped while the rank ran, so it may have called them already. */
static void mark_late(struct tracee *tracee, const bool *functions)
{
    unsigned count = 0;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        if (functions[function] && probe_set__covers(tracee->mpi_probes->probes, function)) {
            tracee->coverage.was_off[function] = true;
            count++;
        }
    }
    tracee->coverage.all_were_off |= count > MAX_LISTED_LATE;
    if (count)
        record__add_note(tracee->job->record,
                         "A library that was loaded after MPI_Init calls further MPI functions. "
                         "They were probed late, so their first calls may be missing.");
}

bool coverage__widen(struct tracee *tracee, GError **error)
{
    struct mpi_probes *mpi = tracee->mpi_probes;
    bool fresh[MAX_FUNCTIONS] = {false}, added;

    if (!memchr(mpi->wanted, false, sizeof(mpi->wanted)))
        return true;
    find_wanted(tracee, fresh);
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        fresh[function] &= !mpi->wanted[function];
        mpi->wanted[function] |= fresh[function];
    }
    if (!memchr(fresh, true, sizeof(fresh)))
        return true;

    g_autoptr(GArray) entries = library__entry_points(tracee->library);

    added = add_entry_points(tracee, tracee->library, entries, fresh, error);
    FOR_EACH (struct module, module, mpi->bindings) {
        g_autoptr(GArray) bypassing = library__fortran_entry_points(module);

        added = added && add_entry_points(tracee, module, bypassing, fresh, error);
    }
    if (tracee->process->start_ns && !tracee->inspection.new_code_waits)
        mark_late(tracee, fresh);
    probe_toggle__follow(tracee);
    return added;
}

void coverage__mark_hooked(struct tracee *tracee)
{
    struct catalog *catalog = &tracee->session->catalog;
    g_autoptr(GArray) entries = library__entry_points(tracee->library);
    g_autoptr(GHashTable) probed = g_hash_table_new(NULL, NULL);

    for (unsigned function = 1; tracee->mpi_probes && function < FIRST_PAIR_FUNCTION; function++) {
        if (tracee->coverage.covered[function] && !tracee->coverage.was_off[function])
            g_hash_table_add(probed, (char *)catalog->names[function]);
    }
    FOR_EACH_ELEMENT (struct entry_point, entry, entries) {
        if (!g_hash_table_contains(probed, entry->name) ||
            !hooks__is_on(tracee->space, tracee->library, entry->symbol))
            continue;
        tracee->coverage.was_off[catalog__id(catalog, entry->name)] = true;
        note(tracee, "the process has overwritten its start with a hook", entry);
        probe_toggle__follow(tracee);
    }
}

bool coverage__add_bindings(struct tracee *tracee, struct module *module, GError **error)
{
    g_autoptr(GArray) entries = library__fortran_entry_points(module);
    bool added = add_entry_points(tracee, module, entries, tracee->mpi_probes->wanted, error);

    g_ptr_array_add(tracee->mpi_probes->bindings, module__ref(module));
    probe_toggle__follow(tracee);
    return added;
}

bool coverage__open(struct tracee *tracee, GError **error)
{
    const struct session *session = tracee->session;
    struct mpi_probes *mpi = tracee->mpi_probes = g_new0(struct mpi_probes, 1);

    mpi->probes = probe_set__new(session->kernel, tracee->pid);
    mpi->bindings = g_ptr_array_new_with_free_func((GDestroyNotify)module__free);
    if (session->options.mode == MODE_SAMPLE) {
        bool inessential[MAX_FUNCTIONS];

        for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
            inessential[function] = !selection__is_essential(&session->options, function);
        probe_set__take_off(mpi->probes, inessential, NULL);
    }
    if (!coverage__widen(tracee, error))
        return false;
    tracee->process->probed_ns = clock__now_ns();
    return true;
}

void coverage__close(struct tracee *tracee)
{
    g_autofree struct mpi_probes *mpi = g_steal_pointer(&tracee->mpi_probes);

    if (!mpi)
        return;
    probe_set__free(mpi->probes);
    g_ptr_array_unref(mpi->bindings);
}
