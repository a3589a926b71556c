#include "capture/coverage.h"

#include "capture/reach.h"
#include "capture/selection.h"
#include "capture/switches.h"

#define MAX_LISTED_LATE 32 /* functions that the report names though no call of theirs was seen */

static void note(struct tracee *tracee, const char *text, const struct entry_point *entry)
{
    if (tracee->job)
        record__add_note(tracee->job->record, "%s is not counted: %s.", entry->name, text);
}

static bool add_entry_points(struct tracee *tracee, struct scope *scope, struct module *module,
                             const GArray *entries, const bool *wanted, GError **error)
{
    struct session *session = tracee->session;
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));

    for (guint i = 0; i < entries->len; i++) {
        const struct entry_point *entry = &g_array_index(entries, struct entry_point, i);
        unsigned function = catalog__id(&session->catalog, entry->name);
        struct probe_point point;

        if (!wanted[function] || (function && !selection__has(&session->options, function)))
            continue;
        if (!function) {
            note(tracee, "the library has too many functions that mpitrace does not know", entry);
        } else if (entry->ambiguous) {
            note(tracee, "other MPI functions have the same address", entry);
        } else if (module__probe_point(module, entry->symbol, &point)) {
            note(tracee, "its code is not in the library's file", entry);
        } else {
            struct probe probe = {point.file_offset, function, .fortran = entry->fortran};

            session->catalog.single_stepped[function] |= point.single_stepped;
            g_array_append_val(probes, probe);
        }
    }
    return probe_set__add(scope->probes, module, probes, error);
}

void coverage__find_wanted(const struct tracee *tracee, bool *functions)
{
    bool all = !links__are_classic() || tracee->session->options.mode == MODE_SAMPLE;

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        functions[function] =
            all || !function || tracee->session->catalog.rules[function].class == CLASS_INIT;
    if (!all)
        reach__find(tracee->space, tracee->library, functions);
}

bool coverage__add(struct tracee *tracee, struct scope *scope, const bool *functions,
                   GError **error)
{
    bool fresh[MAX_FUNCTIONS];

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        fresh[function] = functions[function] && !scope->wanted[function];
        scope->wanted[function] |= fresh[function];
    }
    if (!memchr(fresh, true, sizeof(fresh)))
        return true;

    g_autoptr(GArray) entries = library__entry_points(scope->library);
    bool added = add_entry_points(tracee, scope, scope->library, entries, fresh, error);

    FOR_EACH (struct module, module, scope->bindings) {
        g_autoptr(GArray) bypassing = library__fortran_entry_points(module);

        added = added && add_entry_points(tracee, scope, module, bypassing, fresh, error);
    }
    return added;
}

/* The code that imports these was mapped while the rank ran, so it may have called them already. */
static void mark_late(struct tracee *tracee, const bool *functions)
{
    unsigned count = 0;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        if (functions[function] && !tracee->reached[function] &&
            probe_set__covers(tracee->scope->probes, function)) {
            tracee->was_off[function] = true;
            count++;
        }
    }
    tracee->all_were_off |= count > MAX_LISTED_LATE;
    if (count)
        record__add_note(tracee->job->record,
                         "A library that was loaded after MPI_Init calls further MPI functions. "
                         "This kernel has them probed late, so their first calls may be missing.");
}

bool coverage__widen(struct tracee *tracee, GError **error)
{
    bool functions[MAX_FUNCTIONS], added;

    if (!links__are_classic())
        return true;
    coverage__find_wanted(tracee, functions);
    added = coverage__add(tracee, tracee->scope, functions, error);
    if (tracee->process->start_ns)
        mark_late(tracee, functions);
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        tracee->reached[function] |= functions[function];
    switches__follow(tracee);
    return added;
}

bool coverage__add_bindings(struct tracee *tracee, struct module *module, GError **error)
{
    struct scope *scope = tracee->scope;
    bool added = true;

    if (!g_ptr_array_find(scope->bindings, module, NULL)) {
        g_autoptr(GArray) entries = library__fortran_entry_points(module);

        g_ptr_array_add(scope->bindings, module__ref(module));
        added = add_entry_points(tracee, scope, module, entries, scope->wanted, error);
    }
    switches__follow(tracee);
    return added;
}
