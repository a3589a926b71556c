/*
 * Under `run`, a process comes to the gate and waits there. Any other is noticed by the files that
 * it maps, and runs on while it gets its probes.
 */
#include "capture/session/discovery.h"

#include <errno.h>

#include "agent/settings.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/agent/offer.h"
#include "capture/budget/governor.h"
#include "capture/kernel/mmap_events.h"
#include "capture/launch/gate.h"
#include "capture/lifecycle/inspect.h"
#include "capture/lifecycle/recent_files.h"
#include "capture/lifecycle/serial.h"
#include "capture/lifecycle/tracee.h"
#include "capture/session/events.h"
#include "capture/session/scan.h"
#include "capture/session/visits.h"
#include "capture/state/slots.h"
#include "capture/state/untraced.h"
#include "os/procfs.h"

/* Examining a user's files has a budget of time. Beyond that it pauses, and a scan makes up for it.
 */
#define BURST_NS (200 * MILLISECOND_NS)
#define TIME_SHARE 100 /* beyond the burst, it takes one part in this many */
#define PAUSE_MS 3000
/* Such files have a budget of their own, so a flood of others does not delay jobs. */
#define LIKELY_NAME "libmpi"
#define MAX_VERDICTS 8192
#define CATCH_UP_MS 50
#define YOUNG_NS (2 * SECOND_NS)
#define MAX_WAITING_MAPPINGS 4096 /* of one user */

struct discovery {
    struct session *session;
    struct mmap_events *events;
    struct scan *scan;
    GHashTable *verdicts;
    GHashTable *announcing; /* the pids of the job that have the agent */
    GHashTable
        *budgets; /* by user, two times until which it is paid: by whether the name is likely */
    GHashTable *first_seen; /* the time by pid, as of the last catching up; may be NULL */
    guint scan_timer, catch_up_timer;
    u64 files_examined, scans;
    u64 delayed_until_ns;
};

/* A file that a process has mapped as code, and that may be an MPI library. */
struct sighting {
    pid_t pid;
    uid_t user;
    struct maps_line line;
    char *key; /* of its verdict */
};

static bool is_wanted(const struct session *session, pid_t pid)
{
    return session->find_overrides || slots__is_in_job(session, pid);
}

/* Such a child has its parent's library and variables, and is no rank itself. */
static bool is_fork_of_rank(const struct session *session, pid_t pid)
{
    struct lineage lineage;
    const struct tracee *parent =
        procfs__lineage(pid, &lineage) ? NULL : tracee__find(session, lineage.parent);

    return parent && parent->library && lineage.has_not_run_exec &&
           (parent->process->began_init || parent->process->start_ns);
}

static void adopt(struct session *session, pid_t pid, bool is_waiting)
{
    struct adoption adoption = {.pid = pid, .space = space__new(pid), .from_start = is_waiting};
    g_autoptr(GError) error = NULL;

    if (!untraced__refresh(session, pid, adoption.space))
        adoption.library = tracee__find_library(adoption.space);
    if (!adoption.library) {
        recent_files__keep_all(adoption.space);
        space__free(adoption.space);
        return;
    }
    adoption.with_children = !session->find_overrides;
    if (session->find_overrides)
        adoption.overrides = session->find_overrides(pid, session->client.context);
    if (!tracee__adopt(session, &adoption, &error))
        untraced__note(session, pid, error);
}

/* The library that has been loaded behind a tool which passed for it; or NULL. */
static struct module *find_true_library(struct tracee *tracee)
{
    struct module *library;

    if (!tracee__library_may_be_tool(tracee) || space__refresh(tracee->space))
        return NULL;
    library = tracee__find_library(tracee->space);
    return library == tracee->library ? NULL : library;
}

void discovery__consider(struct session *session, pid_t pid, bool is_waiting)
{
    struct tracee *tracee = tracee__find(session, pid);
    struct module *library;

    if (session->kernel->state->gone)
        return;
    if (tracee && serial__is(tracee))
        serial__note_code(tracee, is_waiting);
    else if (tracee && (library = find_true_library(tracee)))
        serial__replace(tracee, library, is_waiting);
    else if (tracee && is_waiting && !tracee->process->refuses_holds)
        inspect__rescan_waiting(tracee);
    else if (!tracee && is_wanted(session, pid) && !is_fork_of_rank(session, pid))
        adopt(session, pid, is_waiting);
}

/* Of processes that are not traced, such as a script's, in whatever order they wait. */
static void add_launch_delay(struct session *session, u64 since_ns)
{
    u64 now_ns = clock__now_ns();

    if (!session->saw_rank && !session->find_overrides)
        session->start_delay_ns += now_ns - MAX(since_ns, session->discovery->delayed_until_ns);
    session->discovery->delayed_until_ns = now_ns;
}

/* Without BPF, a process's new program shows only by an agent that has no segment. */
static void follow_exec(struct tracee *tracee)
{
    g_autofree char *maps = tracee->agent ? procfs__read(tracee->pid, "maps") : NULL;

    if (tracee->agent ? !tracee->agent->is_mapped || !maps || strstr(maps, SEGMENT_FILE_NAME)
                      : !serial__is(tracee))
        return;
    if (serial__is(tracee))
        serial__follow_exec(tracee);
    if (serial__is(tracee) && tracee->agent) {
        serial__replace(tracee, NULL, true);
    } else if (!serial__is(tracee) && !serial__follow_exec(tracee)) {
        tracee->replaced = true;
        tracee__end(tracee);
    }
}

static void admit(struct visit *visit, void *context)
{
    struct session *session = context;
    u64 since_ns = MAX(visit->since_ns, session->created_ns);
    pid_t pid = visit->pid;
    struct tracee *tracee;

    /* An exec, or the start by a daemon, that came before. */
    events__drain(session);
    space__lend_memory(pid, visit->memory_fd);
    tracee = tracee__find(session, pid);
    if (!tracee || !visits__answer(tracee, visit)) {
        if (tracee && !kernel__has_bpf(session->kernel))
            follow_exec(tracee);
        discovery__consider(session, pid, true);
        tracee = tracee__find(session, pid);
        visit->has_segment = tracee && offer__make(tracee, visit->segment_fds);
    }
    space__lend_memory(0, -1);
    if (!tracee && slots__is_in_job(session, pid))
        add_launch_delay(session, since_ns);
    if (!tracee)
        return;

    struct process *process = tracee->process;

    governor__publish_costs(tracee);
    __atomic_fetch_add(process->start_ns ? &process->held_ns : &process->delay_ns,
                       clock__now_ns() - since_ns, __ATOMIC_RELAXED);
    visit->is_rank = tracee->library && tracee->identity.size > 0;
}

struct gate *discovery__open_gate(struct session *session, const char *marker, uid_t user)
{
    struct gate *gate = gate__open(marker, session->turns, user, admit, session);

    if (!gate)
        log__warning("the first calls of a rank may be missed: cannot open a socket: %s",
                     g_strerror(errno));
    return gate;
}

static void on_found(pid_t pid, void *discovery)
{
    discovery__consider(((struct discovery *)discovery)->session, pid, false);
}

static bool may_be_found(pid_t pid, void *data)
{
    const struct session *session = ((struct discovery *)data)->session;

    return is_wanted(session, pid);
}

static void plan_scan(struct discovery *discovery, guint delay_ms);

static gboolean scan(gpointer data)
{
    struct discovery *discovery = data;

    discovery->scan_timer = 0;
    discovery->scans++;
    scan__request(discovery->scan);
    FOR_EACH (struct tracee, tracee, discovery->session->tracees)
        tracee->process->needs_rescan = true;
    if (!discovery->events)
        plan_scan(discovery, PAUSE_MS);
    return G_SOURCE_REMOVE;
}

static void plan_scan(struct discovery *discovery, guint delay_ms)
{
    if (!discovery->scan_timer)
        discovery->scan_timer = g_timeout_add(delay_ms, scan, discovery);
}

static void look_for_likely_name(void *session, void *pid)
{
    g_autofree char *maps = procfs__read(GPOINTER_TO_INT(pid), "maps");

    if (maps && strstr(maps, "/" LIKELY_NAME))
        discovery__consider(session, GPOINTER_TO_INT(pid), false);
}

/* The kernel drops everyone's records for one user's flood, and the scan is slow to come. */
static gboolean catch_up_with_young(gpointer data)
{
    struct discovery *discovery = data;
    struct session *session = discovery->session;
    g_autoptr(GHashTable) before = g_steal_pointer(&discovery->first_seen);
    g_autoptr(GArray) pids = procfs__processes();
    gsize now_ns = clock__now_ns();

    discovery->catch_up_timer = 0;
    discovery->first_seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (pid_t, pid, pids) {
        gpointer key = GINT_TO_POINTER(*pid);
        gsize seen_ns =
            GPOINTER_TO_SIZE(before ? g_hash_table_lookup(before, key) : NULL) ?: now_ns;
        uid_t user = now_ns < seen_ns + YOUNG_NS && !tracee__find(session, *pid)
                         ? procfs__user(*pid)
                         : NO_USER;

        g_hash_table_insert(discovery->first_seen, key, GSIZE_TO_POINTER(seen_ns));
        if (user != NO_USER && turns__waiting(session->turns, user) < MAX_WAITING_MAPPINGS)
            turns__add(
                session->turns, user,
                (struct turn){.take = look_for_likely_name, .subject = session, .data = key});
    }
    return G_SOURCE_REMOVE;
}

static void on_lost(void *data)
{
    struct discovery *discovery = data;
    bool is_monitor = discovery->session->find_overrides;

    plan_scan(discovery, is_monitor ? PAUSE_MS : 0);
    if (is_monitor && !discovery->catch_up_timer)
        discovery->catch_up_timer = g_timeout_add(CATCH_UP_MS, catch_up_with_young, discovery);
}

static enum file_verdict known_verdict(const struct discovery *discovery, const char *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(discovery->verdicts, key));
}

static u64 *budget_for(const struct discovery *discovery, const struct sighting *sighting)
{
    g_autofree char *name = g_path_get_basename(sighting->line.name);
    gpointer user = GUINT_TO_POINTER(sighting->user);

    if (!g_hash_table_contains(discovery->budgets, user))
        g_hash_table_insert(discovery->budgets, user, g_new0(u64, 2));
    return (u64 *)g_hash_table_lookup(discovery->budgets, user) +
           g_str_has_prefix(name, LIKELY_NAME);
}

static bool is_mpi(struct discovery *discovery, const struct sighting *sighting)
{
    enum file_verdict verdict = known_verdict(discovery, sighting->key);
    u64 *paid_until_ns = budget_for(discovery, sighting);
    u64 began_ns = clock__now_ns(), limit_ns = began_ns + BURST_NS * TIME_SHARE;

    if (verdict != FILE_UNKNOWN)
        return verdict == FILE_MPI;
    if (*paid_until_ns > limit_ns) {
        plan_scan(discovery, PAUSE_MS + (*paid_until_ns - limit_ns) / MILLISECOND_NS);
        return false;
    }
    verdict = scan__judge_file(sighting->pid, &sighting->line, !discovery->session->find_overrides);
    discovery->files_examined += verdict != FILE_UNKNOWN;
    if (g_hash_table_size(discovery->verdicts) == MAX_VERDICTS)
        g_hash_table_remove_all(discovery->verdicts);
    g_hash_table_insert(discovery->verdicts, g_strdup(sighting->key), GUINT_TO_POINTER(verdict));
    if (verdict != FILE_MPI && discovery->session->find_overrides)
        *paid_until_ns = MAX(*paid_until_ns, began_ns) + (clock__now_ns() - began_ns) * TIME_SHARE;
    return verdict == FILE_MPI;
}

static void examine(void *subject, void *data)
{
    struct discovery *discovery = subject;
    const struct sighting *sighting = data;

    if (is_mpi(discovery, sighting))
        discovery__consider(discovery->session, sighting->pid, false);
}

static void free_sighting(gpointer data)
{
    g_autofree struct sighting *sighting = data;

    g_free(sighting->line.name);
    g_free(sighting->key);
}

static void examine_in_turn(struct discovery *discovery, pid_t pid, const struct maps_line *line,
                            u64 version)
{
    g_autofree char *key = g_strdup_printf("%llx:%llx:%llx:%llx", line->device, line->inode,
                                           version, line->end - line->start);
    struct session *session = discovery->session;

    if (known_verdict(discovery, key) == FILE_PLAIN)
        return;

    struct sighting sighting = {pid, session->options.traces_node ? procfs__user(pid) : 0,
                                .line = *line};

    if (sighting.user == NO_USER)
        return;
    if (turns__waiting(session->turns, sighting.user) >= MAX_WAITING_MAPPINGS) {
        plan_scan(discovery, PAUSE_MS);
        return;
    }
    sighting.line.name = g_strdup(line->name);
    sighting.key = g_steal_pointer(&key);
    session__do_in_turn(session, sighting.user,
                        (struct turn){.take = examine,
                                      .subject = discovery,
                                      .data = g_memdup2(&sighting, sizeof(sighting)),
                                      .free_data = free_sighting});
}

static void on_replaced(pid_t pid, void *discovery)
{
    g_hash_table_remove(((struct discovery *)discovery)->announcing, GINT_TO_POINTER(pid));
}

/* Whether the process will come to the gate if the file matters, so that it need not be read. */
static bool would_announce(struct discovery *discovery, pid_t pid, const struct maps_line *line)
{
    if (discovery->session->gate && strstr(line->name, "/memfd:" AGENT_FILE_NAME))
        g_hash_table_add(discovery->announcing, GINT_TO_POINTER(pid));
    return g_hash_table_contains(discovery->announcing, GINT_TO_POINTER(pid)) &&
           !strstr(line->name, LIKELY_NAME);
}

static void on_mapped(pid_t pid, const struct maps_line *line, u64 version, void *data)
{
    struct discovery *discovery = data;
    struct session *session = discovery->session;
    struct tracee *tracee;

    events__drain(session);
    tracee = tracee__find(session, pid);
    if (!(tracee && tracee->library) && would_announce(discovery, pid, line))
        return;
    if (tracee) {
        inspect__note_mapping(tracee);
        g_source_set_ready_time(session->ticker, 0);
    }
    if ((tracee && tracee->library && !tracee__library_may_be_tool(tracee)) ||
        !is_wanted(session, pid))
        return;
    if (session->marker && g_str_has_suffix(line->name, "/srun"))
        session->kernel->state->follows_daemons = true;
    examine_in_turn(discovery, pid, line, version);
}

void discovery__start(struct session *session)
{
    struct discovery *discovery = session->discovery = g_new0(struct discovery, 1);

    discovery->session = session;
    discovery->announcing = g_hash_table_new(NULL, NULL);
    discovery->verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    discovery->budgets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    discovery->scan = scan__new(may_be_found, on_found, discovery);
    if (!kernel__has_bpf(session->kernel))
        return;
    discovery->events = mmap_events__start(&(struct mmap_events_client){
        on_mapped, on_lost, session->options.traces_node ? NULL : on_replaced, discovery});
    if (!discovery->events) {
        log__warning("a new MPI process may be noticed seconds late: cannot open perf events: %s; "
                     "`mpitrace doctor` says why",
                     g_strerror(errno));
        plan_scan(discovery, PAUSE_MS);
    }
}

void discovery__stop(struct session *session)
{
    g_autofree struct discovery *discovery = g_steal_pointer(&session->discovery);

    if (!discovery)
        return;
    g_clear_handle_id(&discovery->scan_timer, g_source_remove);
    g_clear_handle_id(&discovery->catch_up_timer, g_source_remove);
    g_clear_pointer(&discovery->first_seen, g_hash_table_unref);
    g_clear_pointer(&discovery->events, mmap_events__stop);
    g_hash_table_unref(discovery->verdicts);
    g_hash_table_unref(discovery->budgets);
    g_hash_table_unref(discovery->announcing);
    scan__free(discovery->scan);
}

void discovery__scan(struct session *session)
{
    g_clear_handle_id(&session->discovery->scan_timer, g_source_remove);
    scan(session->discovery);
}

void discovery__describe(const struct session *session, struct node_health *health)
{
    health->files_examined = session->discovery->files_examined;
    health->scans = session->discovery->scans;
    health->scanning = scan__is_running(session->discovery->scan);
}
