#include "capture/session/node_tracing.h"

#include "capture/lifecycle/jobs.h"
#include "capture/session/discovery.h"
#include "capture/state/untraced.h"

void node_tracing__start(struct session *session, overrides_finder *find_overrides)
{
    session->find_overrides = find_overrides;
    discovery__scan(session);
}

struct node_health node_tracing__health(const struct session *session)
{
    g_autoptr(GHashTable) libraries = g_hash_table_new(NULL, NULL);
    struct node_health health = {
        .refused_processes = untraced__count(session),
        .lost_events = session->kernel->state->lost_events + session->kernel->state->lost_holds,
        .jobs = session->jobs->len,
        .processes = session->tracees->len,
    };

    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->mpi_probes)
            g_hash_table_add(libraries, tracee->library);
    }
    health.probed_libraries = g_hash_table_size(libraries);
    discovery__describe(session, &health);
    return health;
}

static bool has_ticket(const struct job *job, u64 ticket)
{
    return job->tracees->len && jobs__with_overrides(job->tracees)->overrides.ticket == ticket;
}

void node_tracing__snapshot(struct session *session, u64 ticket)
{
    FOR_EACH (struct job, job, session->jobs) {
        if (has_ticket(job, ticket))
            jobs__snapshot(session, job);
    }
}

bool node_tracing__has_running_job(const struct session *session, u64 ticket)
{
    FOR_EACH (struct job, job, session->jobs) {
        if (has_ticket(job, ticket) && !job->emptied_ns)
            return true;
    }
    return false;
}

void node_tracing__end_overrides(struct session *session, u64 ticket)
{
    FOR_EACH (struct tracee, tracee, session->tracees) {
        /* The record of one that has ended may still be waiting for its turn. */
        if (tracee->overrides.ticket == ticket && !tracee->exited)
            tracee->overrides = (struct overrides){0};
    }
}
