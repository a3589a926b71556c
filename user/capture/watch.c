#include "capture/watch.h"

#include "capture/discovery.h"
#include "capture/jobs.h"

void watch__start(struct session *session, terms_finder *find_terms)
{
    session->find_terms = find_terms;
    discovery__scan(session);
}

struct watch_health watch__health(const struct session *session)
{
    g_autoptr(GHashTable) libraries = g_hash_table_new(NULL, NULL);
    struct watch_health health = {
        .refused_processes = session->untraced_processes,
        .lost_events = session->kernel->state->lost_events,
        .jobs = session->jobs->len,
        .processes = session->tracees->len,
    };

    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->scope)
            g_hash_table_add(libraries, tracee->library);
    }
    health.probed_libraries = g_hash_table_size(libraries);
    discovery__describe(session, &health);
    return health;
}

static bool has_ticket(const struct job *job, u64 ticket)
{
    return job->tracees->len && jobs__with_terms(job->tracees)->terms.ticket == ticket;
}

void watch__snapshot(struct session *session, u64 ticket)
{
    FOR_EACH (struct job, job, session->jobs) {
        if (has_ticket(job, ticket))
            jobs__snapshot(session, job);
    }
}

bool watch__has_running_job(const struct session *session, u64 ticket)
{
    FOR_EACH (struct job, job, session->jobs) {
        if (has_ticket(job, ticket) && !job->emptied_ns)
            return true;
    }
    return false;
}

void watch__end_terms(struct session *session, u64 ticket)
{
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->terms.ticket == ticket)
            tracee->terms = (struct terms){0};
    }
}
