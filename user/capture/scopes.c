#include "capture/scopes.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/breakdown.h"
#include "capture/filters.h"
#include "capture/guards.h"
#include "capture/reach.h"
#include "capture/sampler.h"
#include "capture/selection.h"
#include "capture/trace.h"

#define MAX_PRIVATE_SCOPES 4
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

static void find_wanted(const struct tracee *tracee, bool *functions)
{
    bool all = !links__are_classic() || tracee->session->options.mode == MODE_SAMPLE;

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        functions[function] =
            all || !function || tracee->session->catalog.rules[function].class == CLASS_INIT;
    if (!all)
        reach__find(tracee->space, tracee->library, functions);
}

/* Probes those of the functions that the scope lacks. */
static bool add_functions(struct tracee *tracee, struct scope *scope, const bool *functions,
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

static void free_scope(struct session *session, struct scope *scope)
{
    g_ptr_array_remove_fast(session->scopes, scope);
    probe_set__free(scope->probes);
    module__free(scope->library);
    g_ptr_array_unref(scope->bindings);
    g_ptr_array_unref(scope->tracees);
    g_free(scope);
}

static struct scope *new_scope(struct tracee *tracee, pid_t pid, GError **error)
{
    struct session *session = tracee->session;
    struct scope *scope = g_new0(struct scope, 1);

    scope->library = module__ref(tracee->library);
    scope->pid = pid;
    scope->probes = probe_set__new(session->kernel, pid);
    scope->bindings = g_ptr_array_new_with_free_func((GDestroyNotify)module__free);
    scope->tracees = g_ptr_array_new();
    g_ptr_array_add(session->scopes, scope);
    scope->abandoned = filters__forbid_returns(tracee);
    if (session->options.mode == MODE_SAMPLE || scope->abandoned) {
        bool inessential[MAX_FUNCTIONS];

        for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
            inessential[function] =
                scope->abandoned || !selection__is_essential(&session->options, function);
        probe_set__take_off(scope->probes, inessential, NULL);
    }
    find_wanted(tracee, tracee->reached);
    if (add_functions(tracee, scope, tracee->reached, error))
        return scope;
    free_scope(session, scope);
    return NULL;
}

/*
 * A request that completed unseen leaves its entry behind. If its value is then reused by a call
 * that is not seen either, the entry would pass for the new request.
 */
static void update_request_trust(struct tracee *tracee, u64 now_ns)
{
    const struct session *session = tracee->session;
    u64 *trust_after_ns = &tracee->process->trust_requests_after_ns;
    bool missed_completions = false, missing_posts = false;

    for (unsigned function = 0; function < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &session->catalog.rules[function];
        bool skipped = !selection__has(&session->options, function);

        if (rule->action == ACTION_COMPLETE)
            missed_completions |= skipped || tracee->was_off[function];
        if (rule->position[ROLE_NEW_REQUEST] || rule->action == ACTION_START)
            missing_posts |= skipped || tracee->process->off[function];
    }
    if (missed_completions && missing_posts)
        *trust_after_ns = UINT64_MAX;
    else if (*trust_after_ns == UINT64_MAX)
        *trust_after_ns = now_ns;
}

/* Makes the tracee's flags say what the scope's probes do, or are about to. */
static void follow_scope(struct tracee *tracee, const bool *coming_off)
{
    const struct probe_set *probes = tracee->scope->probes;
    struct process *process = tracee->process;
    bool off[MAX_FUNCTIONS], any_off = false;
    u64 now_ns;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        tracee->covered[function] |= probe_set__covers(probes, function);
        off[function] = tracee->covered[function] && (probe_set__is_off(probes, function) ||
                                                      (coming_off && coming_off[function]));
        any_off |= off[function];
    }
    /* Sampling must be under way before there is time that only it can see. */
    if (any_off && tracee->job)
        sampler__start(tracee);
    now_ns = clock__now_ns();
    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        if (off[function] && !process->off[function])
            process->cut_ns[function] = now_ns;
        if (off[function] != process->off[function])
            trace__note_switch(tracee, function, off[function], now_ns);
        process->off[function] = off[function];
        tracee->was_off[function] |= off[function];
    }
    tracee->scope->any_off = any_off;
    tracee->all_were_off |=
        tracee->scope->abandoned || tracee->session->options.mode == MODE_SAMPLE;
    update_request_trust(tracee, now_ns);
    breakdown__follow_probes(tracee);
    sampler__note_switch(tracee, now_ns);
}

static void enter(struct tracee *tracee, struct scope *scope)
{
    tracee->scope = scope;
    g_ptr_array_add(scope->tracees, tracee);
    follow_scope(tracee, NULL);
}

/* Moves the library's private scopes into the shared one, so no hit runs the programs twice. */
static void absorb_private_scopes(struct session *session, struct scope *shared)
{
    FOR_EACH (struct tracee, tracee, session->tracees) {
        struct scope *old = tracee->scope;

        /* A bystander of an earlier job is one again. */
        if (!old && !tracee->job && tracee->library == shared->library)
            enter(tracee, shared);
        if (!old || old == shared || old->library != shared->library)
            continue;
        add_functions(tracee, shared, old->wanted, NULL);
        enter(tracee, shared);
        FOR_EACH (struct module, module, old->bindings)
            scopes__add_bindings(tracee, module, NULL);
        free_scope(session, old);
    }
}

/*
 * Attaching takes the memory lock of every process on the library, which a held thread keeps while
 * it waits for a CPU. So with more ranks than CPUs, an attach for each rank would be slow.
 */
static s32 most_private_scopes(const struct session *session)
{
    /* The second rank's probes would have to wait for the first rank's hold in MPI_Init. */
    if (session->kernel->state->holds_lock_probes)
        return 1;
    return MIN(MAX_PRIVATE_SCOPES, (s32)g_get_num_processors());
}

bool scopes__join(struct tracee *tracee, GError **error)
{
    struct session *session = tracee->session;
    struct scope *scope = NULL;
    s32 private_scopes = 0;

    FOR_EACH (struct scope, other, session->scopes) {
        if (other->library == tracee->library && other->pid == ALL_PROCESSES)
            scope = other;
        private_scopes += other->library == tracee->library;
    }
    if (!scope) {
        s32 expected = MAX(private_scopes + 1, tracee->company);
        /*
         * Placing a probe locks the memory of every process that maps the library, and waits for
         * any thread that is held there. The monitor traces them all, so it does this only once.
         */
        bool share = expected > most_private_scopes(session) ||
                     g_getenv("MPITRACE_NO_PID_FILTER") || session->options.watch_all;

        share &= !session->kernel->filters_see_returns;
        if (share)
            guards__add_to_neighbors(tracee);
        scope = new_scope(tracee, share ? ALL_PROCESSES : tracee->pid, error);
        if (!scope)
            return false;
        if (share)
            absorb_private_scopes(session, scope);
    }
    enter(tracee, scope);
    if (filters__forbid_returns(tracee))
        filters__spare(tracee);
    return true;
}

bool scopes__join_shared(struct tracee *tracee)
{
    FOR_EACH (struct scope, scope, tracee->session->scopes) {
        if (scope->library == tracee->library && scope->pid == ALL_PROCESSES) {
            enter(tracee, scope);
            return true;
        }
    }
    return false;
}

void scopes__leave(struct tracee *tracee)
{
    struct scope *scope = g_steal_pointer(&tracee->scope);

    if (!scope)
        return;
    g_ptr_array_remove_fast(scope->tracees, tracee);
    FOR_EACH (struct tracee, other, scope->tracees) {
        if (other->job)
            return;
    }
    FOR_EACH (struct tracee, bystander, scope->tracees)
        bystander->scope = NULL;
    free_scope(tracee->session, scope);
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

bool scopes__widen(struct tracee *tracee, GError **error)
{
    bool functions[MAX_FUNCTIONS], added;

    if (!links__are_classic())
        return true;
    find_wanted(tracee, functions);
    added = add_functions(tracee, tracee->scope, functions, error);
    if (tracee->process->start_ns)
        mark_late(tracee, functions);
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        tracee->reached[function] |= functions[function];
    follow_scope(tracee, NULL);
    return added;
}

bool scopes__add_bindings(struct tracee *tracee, struct module *module, GError **error)
{
    struct scope *scope = tracee->scope;
    bool added = true;

    if (!g_ptr_array_find(scope->bindings, module, NULL)) {
        g_autoptr(GArray) entries = library__fortran_entry_points(module);

        g_ptr_array_add(scope->bindings, module__ref(module));
        added = add_entry_points(tracee, scope, module, entries, scope->wanted, error);
    }
    follow_scope(tracee, NULL);
    return added;
}

bool scopes__take_off(struct scope *scope, const bool *functions, GError **error)
{
    bool done;

    FOR_EACH (struct tracee, tracee, scope->tracees)
        follow_scope(tracee, functions);
    done = probe_set__take_off(scope->probes, functions, error);
    if (!done) {
        FOR_EACH (struct tracee, tracee, scope->tracees)
            follow_scope(tracee, NULL);
    }
    return done;
}

bool scopes__put_back(struct scope *scope, const bool *functions, GError **error)
{
    if (!probe_set__put_back(scope->probes, functions, error))
        return false;
    FOR_EACH (struct tracee, tracee, scope->tracees)
        follow_scope(tracee, NULL);
    return true;
}
