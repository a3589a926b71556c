/*
 * The kernel announces each mapping of a file that is not known to be free of MPI. Examining files
 * has a budget of time; once that is spent the announcements stop, and a scan makes up for them.
 * Files named like MPI have a budget of their own, so a flood of others does not delay jobs.
 */
#include "capture/watch.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/jobs.h"
#include "capture/procfs.h"
#include "capture/scan.h"
#include "capture/shortfalls.h"
#include "capture/stops.h"
#include "capture/tracee.h"

#define BURST_NS (200 * MILLISECOND_NS)
#define TIME_SHARE 100 /* beyond the burst, examining takes one part in this many */
#define PAUSE_MS 3000
#define OTHER_TRACER_WAIT_MS 500

struct watch {
    struct session *session;
    terms_finder *find_terms;
    struct scan *scan;
    u64 paid_until_ns[2]; /* by whether the name is likely */
    guint resume_timer, continue_timer;
    GArray *left_stopped; /* struct stop */
    struct watch_health health;
};

/* Such a child has its parent's library and variables, and is no rank itself. */
static bool is_fork_of_tracee(const struct session *session, pid_t pid)
{
    g_autofree char *status = procfs__read(pid, "status");

    return tracee__find(session, (pid_t)procfs__number(status, "PPid")) &&
           procfs__has_not_run_exec(pid);
}

static bool adopt(struct watch *watch, struct adoption *adoption)
{
    g_autoptr(GError) error = NULL;

    if (tracee__find(watch->session, adoption->pid))
        return true;
    adoption->space = space__new(adoption->pid);
    if (!shortfalls__refresh(watch->session, adoption->pid, adoption->space))
        adoption->library = tracee__find_library(adoption->space);
    if (!adoption->library) {
        space__free(adoption->space);
        return false;
    }
    adoption->terms = watch->find_terms(adoption->pid, watch->session->client.context);
    adoption->from_start &= !adoption->terms.has_other_tracer;
    if (!tracee__adopt(watch->session, adoption, &error) && !adoption->bystander) {
        watch->health.refused_processes++;
        shortfalls__note_untraced(watch->session, adoption->pid, error);
    }
    return true;
}

static void on_found(pid_t pid, void *context)
{
    struct watch *watch = context;

    if (!is_fork_of_tracee(watch->session, pid))
        adopt(watch, &(struct adoption){.pid = pid});
}

static gboolean resume(gpointer context)
{
    struct watch *watch = context;

    watch->resume_timer = 0;
    memset(watch->session->kernel->state->files_paused, 0, sizeof(u32[2]));
    watch->health.scans++;
    scan__request(watch->scan);
    return G_SOURCE_REMOVE;
}

static void charge(struct watch *watch, bool likely, u64 began_ns)
{
    u64 *paid_until_ns = &watch->paid_until_ns[likely], now_ns = clock__now_ns();

    *paid_until_ns = MAX(*paid_until_ns, began_ns) + (now_ns - began_ns) * TIME_SHARE;
    if (*paid_until_ns > now_ns + BURST_NS * TIME_SHARE)
        watch->session->kernel->state->files_paused[likely] = true;
}

/* The kernel also pauses by itself, before announcements can fill the ring. */
static void plan_to_resume(struct watch *watch)
{
    const u32 *paused = watch->session->kernel->state->files_paused;
    u64 limit_ns = clock__now_ns() + BURST_NS * TIME_SHARE;
    u64 paid_until_ns = MAX(watch->paid_until_ns[0], watch->paid_until_ns[1]);

    if ((paused[0] || paused[1]) && !watch->resume_timer)
        watch->resume_timer = g_timeout_add(
            PAUSE_MS + (MAX(paid_until_ns, limit_ns) - limit_ns) / MILLISECOND_NS, resume, watch);
}

static enum file_verdict judge(struct watch *watch, const struct event *event)
{
    const struct kernel *kernel = watch->session->kernel;
    int judged_files = kernel__map(kernel, "judged_files");
    bool likely = g_str_has_prefix(event->name, LIKELY_MPI_NAME), surely_the_file = false;
    u64 began_ns = clock__now_ns();
    u32 verdict = FILE_UNKNOWN;

    if (!bpf_map_lookup_elem(judged_files, &event->file, &verdict))
        return verdict;
    if (!kernel->state->files_paused[likely])
        verdict = scan__judge_file((pid_t)event->pid, &event->file, &surely_the_file);
    watch->health.files_examined += verdict != FILE_UNKNOWN;
    /* Else a process could get another file's verdict passed on everyone's MPI library. */
    if (verdict != FILE_UNKNOWN && (surely_the_file || !likely))
        bpf_map_update_elem(judged_files, &event->file, &verdict, BPF_ANY);
    if (verdict != FILE_MPI)
        charge(watch, likely, began_ns);
    return verdict;
}

static gboolean continue_those_left(gpointer context)
{
    struct watch *watch = context;
    const struct kernel *kernel = watch->session->kernel;

    for (guint i = 0; i < watch->left_stopped->len; i++) {
        const struct stop *stop = &g_array_index(watch->left_stopped, struct stop, i);
        g_autofree char *status = procfs__read((pid_t)stop->pid, "status");

        if (*procfs__field(status, "State") == 'T')
            stops__end(kernel__map(kernel, "stopped"), stop);
        else
            bpf_map_delete_elem(kernel__map(kernel, "stopped"), stop);
    }
    g_array_set_size(watch->left_stopped, 0);
    watch->continue_timer = 0;
    return G_SOURCE_REMOVE;
}

static void on_mapped(struct watch *watch, const struct event *event)
{
    struct adoption adoption = {.pid = (pid_t)event->pid, .from_start = event->stopped};

    if (judge(watch, event) == FILE_MPI)
        adopt(watch, &adoption);
    plan_to_resume(watch);
    if (event->stopped && adoption.terms.has_other_tracer) {
        g_array_append_val(watch->left_stopped, event->stop);
        if (!watch->continue_timer)
            watch->continue_timer = g_timeout_add(OTHER_TRACER_WAIT_MS, continue_those_left, watch);
    } else if (event->stopped) {
        stops__end(kernel__map(watch->session->kernel, "stopped"), &event->stop);
    }
}

bool watch__take_event(struct session *session, const struct event *event)
{
    if (session->watch && event->kind == EVENT_MAPPED) {
        on_mapped(session->watch, event);
        return true;
    }
    /* A probe that serves all processes may trap a rank before the scan has come to it. */
    if (session->watch && event->kind == EVENT_STRANGER)
        on_found((pid_t)event->pid, session->watch);
    return false;
}

void watch__start(struct session *session, terms_finder *find_terms)
{
    struct watch *watch = session->watch = g_new0(struct watch, 1);

    watch->session = session;
    watch->find_terms = find_terms;
    watch->left_stopped = g_array_new(FALSE, FALSE, sizeof(struct stop));
    watch->scan = scan__new(on_found, watch);
    resume(watch);
}

void watch__stop(struct session *session)
{
    g_autofree struct watch *watch = g_steal_pointer(&session->watch);

    if (!watch)
        return;
    g_clear_handle_id(&watch->resume_timer, g_source_remove);
    g_clear_handle_id(&watch->continue_timer, g_source_remove);
    g_array_unref(watch->left_stopped);
    scan__free(watch->scan);
}

struct watch_health watch__health(const struct session *session)
{
    struct watch_health health = session->watch->health;
    g_autoptr(GHashTable) libraries = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct scope, scope, session->scopes)
        g_hash_table_add(libraries, scope->library);
    health.probed_libraries = g_hash_table_size(libraries);
    health.jobs = session->jobs->len;
    health.processes = session->tracees->len;
    health.lost_events = session->kernel->state->lost_events;
    health.scanning = scan__is_running(session->watch->scan);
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
