#include "capture/scopes.h"

#include "capture/coverage.h"
#include "capture/filters.h"
#include "capture/guards.h"
#include "capture/selection.h"
#include "capture/switches.h"

#define MAX_PRIVATE_SCOPES 4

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
    coverage__find_wanted(tracee, tracee->reached);
    if (coverage__add(tracee, scope, tracee->reached, error))
        return scope;
    free_scope(session, scope);
    return NULL;
}

static void enter(struct tracee *tracee, struct scope *scope)
{
    tracee->scope = scope;
    g_ptr_array_add(scope->tracees, tracee);
    switches__follow(tracee);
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
        coverage__add(tracee, shared, old->wanted, NULL);
        enter(tracee, shared);
        FOR_EACH (struct module, module, old->bindings)
            coverage__add_bindings(tracee, module, NULL);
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
