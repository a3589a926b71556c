#include "capture/lifecycle/jobs.h"

#include "base/clock.h"
#include "capture/collect/network.h"
#include "capture/collect/trace.h"
#include "capture/harvest/epochs.h"
#include "capture/harvest/harvest.h"
#include "capture/kernel/selection.h"
#include "capture/lifecycle/teardown.h"
#include "capture/state/agent_link.h"
#include "capture/state/untraced.h"

/* How long a job whose ranks have all exited waits for any that are yet to start. */
#define LATE_RANK_WAIT_NS (2 * SECOND_NS)
/* Times the CPU time of the last one. With no interval asked for, the cost matters more. */
#define CHECKPOINT_PAUSE 10
#define DEFAULT_CHECKPOINT_PAUSE 200

bool jobs__saw_rank(struct session *session)
{
    FOR_EACH (struct tracee, tracee, session->tracees)
        session->saw_rank |= tracee__is_rank(tracee);
    return session->saw_rank;
}

/* Whether a tracee that is no rank stands for the command in a record. May open its wall time. */
static bool claim_for_command(struct tracee *tracee)
{
    if (jobs__saw_rank(tracee->session))
        return false;
    if (!tracee->library)
        return tracee->process->start_ns != 0;
    /* One that has MPI loaded may begin it at any time, for as long as it runs. */
    if (!tracee->command_start_ns || !(tracee->exited || tracee->left_ns))
        return false;
    tracee->never_began_mpi = true;
    tracee->process->start_ns = tracee->command_start_ns;
    return true;
}

static const char *why_no_rank(const struct tracee *command)
{
    if (!command->by_agent)
        return "If this is an MPI program: a static one needs its symbols, and ranks on other "
               "nodes need mpitrace there.";
    if (!g_strcmp0(command->identity.program, "srun"))
        return "Slurm's daemon starts the tasks of srun, and without BPF they cannot be followed "
               "there. Trace each task instead: srun mpitrace run -- ./app";
    if (!command->has_agent)
        return "The command is static, set-uid or for another machine, so it cannot load the "
               "agent, and without BPF no MPI call of it is seen. Link it dynamically, or use "
               "sudo.";
    return "If this is an MPI program: without BPF, a static one is not seen, so link it "
           "dynamically or use sudo. Ranks that srun starts, or on other nodes, each need "
           "mpitrace: srun mpitrace run -- ./app";
}

static void describe_serial(const struct tracee *first, struct record *record)
{
    record->serial = true;
    record->leaks_listed = false;
    g_ptr_array_set_size(record->unprobed, 0);
    if (first->library)
        record__add_note(record, "The command loaded %s, but did not initialize it.",
                         module__path(first->library));
    else if (!untraced__count(first->session))
        record__add_note(record, "%s", why_no_rank(first));
    record__add_note(record,
                     "The figures are of the command's own process, not of those it started.");
}

/* The record, as far as it does not depend on what the ranks did. */
static struct record *new_header(const struct tracee *first)
{
    static const char *const modes[] = {"budget", "exact", "sample"};
    const struct capture_options *options = &first->session->options;
    enum capture_mode mode = first->overrides.exact ? MODE_EXACT : options->mode;
    struct record *record = record__new();

    record->job_id = first->identity.job_id;
    record->job_key = first->identity.job_key;
    record->command = first->identity.command;
    record->user = tracee__user_name(first);
    record->node_list = first->identity.node_list;
    record->node_count = first->identity.node_count;
    if (record->node_list)
        g_ptr_array_add(record->seen_nodes, (gpointer)first->identity.node_name);
    record->tracer_version = g_intern_static_string(MPITRACE_VERSION);
    record->mode = g_intern_static_string(modes[mode]);
    record->budget_percent = mode == MODE_BUDGET ? tracee__budget_percent(first) : 0;
    if (!first->identity.is_protected) /* else the record is root's alone */
        record->origin =
            (struct origin){first->identity.uid, first->identity.gid, first->overrides.ticket};
    record->probe_cost_ns = first->session->costs.call_ns;
    record->leaks_listed = options->leaks;
    selection__list_unprobed(options, record->unprobed);
    if (tracee__is_rank(first)) {
        record->library = g_intern_string(library__name(first->library));
        record->library_path = g_intern_string(module__path(first->library));
    } else {
        describe_serial(first, record);
    }
    return record;
}

static uid_t owner_of(const struct tracee *tracee)
{
    return tracee->identity.is_protected ? 0 : tracee->identity.uid;
}

void jobs__add(struct tracee *tracee)
{
    FOR_EACH (struct job, job, tracee->session->jobs) {
        /* Anyone can copy the variables that another user's key is made from. */
        if (job->key == tracee->identity.job_key && job->owner == owner_of(tracee))
            tracee->job = job;
    }
    if (!tracee->job) {
        tracee->job = g_new0(struct job, 1);
        tracee->job->key = tracee->identity.job_key;
        tracee->job->owner = owner_of(tracee);
        tracee->job->events_lost_before = tracee->session->kernel->state->lost_events;
        tracee->job->untraced_before = untraced__count_for(tracee->session, tracee->identity.uid);
        tracee->job->record = record__new();
        tracee->job->tracees = g_ptr_array_new();
        g_ptr_array_add(tracee->session->jobs, tracee->job);
    }
    tracee->job->emptied_ns = 0;
    g_ptr_array_add(tracee->job->tracees, tracee);
    network__meter(tracee);
    trace__follow(tracee);
}

const struct tracee *jobs__with_overrides(const GPtrArray *tracees)
{
    FOR_EACH (struct tracee, tracee, tracees) {
        if (tracee->overrides.ticket)
            return tracee;
    }
    return tracees->pdata[0];
}

static bool has_elder(const struct session *session, const struct job *job)
{
    for (guint i = 0; i < session->jobs->len && session->jobs->pdata[i] != job; i++)
        FOR_EACH (struct tracee, tracee, ((struct job *)session->jobs->pdata[i])->tracees)
            if (tracee__is_rank(tracee))
                return true;
    return false;
}

static struct record *make_record(struct session *session, const struct job *job)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    struct record *record;

    FOR_EACH (struct tracee, tracee, job->tracees) {
        if (tracee__is_rank(tracee) || claim_for_command(tracee))
            g_ptr_array_add(ranks, tracee);
    }
    if (!ranks->len)
        return NULL;
    record = new_header(jobs__with_overrides(ranks));
    record->has_elder = has_elder(session, job);
    g_ptr_array_extend(record->notes, job->record->notes, NULL, NULL);
    harvest__ranks(session, ranks, record);
    return record;
}

static void await_turn(struct session *session, struct job *job,
                       void (*take)(void *job, void *session))
{
    job->awaits_turn = true;
    session__do_in_turn(session, job->owner,
                        (struct turn){.take = take, .subject = job, .data = session});
}

static void end_if_empty(void *subject, void *session)
{
    struct job *job = subject;

    job->awaits_turn = false;
    if (job->emptied_ns)
        jobs__end(session, job);
}

void jobs__note_exit(struct tracee *tracee)
{
    struct job *job = tracee->job;
    s32 ranks = 0;

    FOR_EACH (struct tracee, other, job->tracees) {
        if (!other->exited)
            return;
        ranks += tracee__is_rank(other);
    }
    job->emptied_ns = clock__now_ns();
    /* MPI_Init returns in no rank before all have started. */
    if (ranks && (tracee->process->start_ns || ranks == tracee->identity.local_size))
        await_turn(tracee->session, job, end_if_empty);
}

void jobs__end(struct session *session, struct job *job)
{
    g_autoptr(GPtrArray) tracees = g_ptr_array_copy(job->tracees, NULL, NULL);
    struct record *record = make_record(session, job);

    turns__cancel(session->turns, job);
    session->saw_rank |= record && !record->serial;
    trace__harvest(session, job, record, true);
    if (record)
        session->client.job_ended(record, session->client.context);
    trace__end_job(session, job);
    tracee__free_all(session, tracees);
    g_ptr_array_remove(session->jobs, job);
    g_ptr_array_unref(job->tracees);
    g_clear_pointer(&job->networks, g_ptr_array_unref);
    agent_link__close_job(job);
    g_free(job->epoch_clock);
    record__free(job->record);
    g_free(job);
}

void jobs__snapshot(struct session *session, struct job *job)
{
    struct record *record = make_record(session, job);

    if (record)
        session->client.snapshot_taken(record, session->client.context);
}

static void checkpoint(void *subject, void *data)
{
    struct job *job = subject;
    struct session *session = data;
    u64 now_ns = clock__now_ns();
    u64 pause = session->options.interval_ns ? CHECKPOINT_PAUSE : DEFAULT_CHECKPOINT_PAUSE;
    u64 cpu_before_ns = clock__read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct record *record = make_record(session, job);

    job->awaits_turn = false;
    /* A serial command's checkpoint may be withdrawn. */
    if (record && !record->serial)
        trace__harvest(session, job, record, false);
    if (record && !session->client.checkpoint_taken(record, session->client.context))
        job->next_checkpoint_ns = G_MAXUINT64;
    else
        job->next_checkpoint_ns =
            now_ns + pause * (clock__read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

u64 jobs__tick(struct session *session, u64 now_ns)
{
    u64 delay_ns = G_MAXUINT64;

    for (guint i = session->jobs->len; i-- > 0;) {
        struct job *job = session->jobs->pdata[i];
        bool interval_ended = false;

        if (!job->tracees->len) {
            jobs__end(session, job);
            continue;
        }
        if (job->emptied_ns && now_ns > job->emptied_ns + LATE_RANK_WAIT_NS) {
            if (!job->awaits_turn)
                await_turn(session, job, end_if_empty);
            continue;
        }

        u64 job_delay_ns = epochs__tick(session, job, now_ns, &interval_ended);

        delay_ns = MIN(delay_ns, job_delay_ns);
        if (interval_ended && session->client.checkpoint_taken &&
            now_ns >= job->next_checkpoint_ns && !job->awaits_turn)
            await_turn(session, job, checkpoint);
    }
    return delay_ns;
}
