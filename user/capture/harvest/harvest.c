#include "capture/harvest/harvest.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/progress.h"
#include "base/units.h"
#include "capture/agent/mirror.h"
#include "capture/budget/governor.h"
#include "capture/collect/buffer_check.h"
#include "capture/collect/network.h"
#include "capture/collect/open_calls.h"
#include "capture/collect/queues.h"
#include "capture/harvest/epochs.h"
#include "capture/harvest/parts.h"
#include "capture/harvest/regions.h"
#include "capture/profile/profiler.h"
#include "capture/state/untraced.h"
#include "capture/state/usage.h"
#include "capture/where/rank_locator.h"
#include "capture/where/stalls.h"
#include "record/unreceived.h"

static const char *const loss_names[LOSS_KIND_COUNT] = {
    [LOSS_FUNCTIONS] = "functions",
    [LOSS_SITES] = "call_sites",
    [LOSS_PEERS] = "peers",
    [LOSS_COMMUNICATORS] = "communicators",
    [LOSS_COLLECTIVES] = "collectives",
    [LOSS_WAITS] = "waits",
    [LOSS_HANDLES] = "handles",
    [LOSS_REQUEST_ARRAYS] = "request_arrays",
    [LOSS_FINDINGS] = "findings",
    [LOSS_NESTING] = "nested_calls",
    [LOSS_THREADS] = "threads",
    [LOSS_SAMPLES] = "samples",
    [LOSS_STACKS] = "stacks",
    [LOSS_BUFFER_CALLS] = "buffer_calls",
    [LOSS_BUFFER_ACCESSES] = "buffer_accesses",
    [LOSS_BUFFER_OVERLAPS] = "buffer_overlaps",
    [LOSS_READS] = "reads",
    [LOSS_ROUTES] = "routes",
    [LOSS_EVENTS] = "events",
    [LOSS_REGIONS] = "regions",
    [LOSS_COUNTERS] = "counter_readings",
    [LOSS_COUNTER_TABLE] = "counter_table",
};

static void describe_end(const struct tracee *tracee, struct rank *rank)
{
    const struct process *process = tracee->process;
    const struct last_usage *last = tracee->last_usage;
    int status = last ? last->wait_status : process->usage.wait_status;

    /* What a process has used since it ran another program cannot be told from the rank's part. */
    if (!tracee->exited) {
        usage__of_running(tracee->pid, &process->usage, &rank->resources);
    } else if (!tracee->replaced && !(last && !last->has_status)) {
        if (last)
            rank->resources = last->resources;
        else
            usage__of_exited(&process->usage, &rank->resources);
        rank->end = WIFSIGNALED(status) ? END_SIGNALLED : END_EXITED;
        rank->end_code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    }
    if (!tracee->replaced)
        rank->scheduling = usage__scheduling_since(
            tracee->inspection.scheduling_before,
            last ? last->scheduling
                 : usage__scheduling(tracee->exited ? 0 : tracee->pid, &process->usage));
    rank->resources.peak_threads = MAX(rank->resources.peak_threads, process->peak_threads);
    rank->resources.involuntary_switches -=
        MIN(process->usage.held_switches, rank->resources.involuntary_switches);
    rank->resources.cpus = tracee->inspection.cpus;
}

static struct rank_builder *new_builder(struct tracee *tracee)
{
    mirror__refresh(tracee);

    const struct process *process = tracee->process;
    struct rank_builder *builder = g_new0(struct rank_builder, 1);
    struct rank *rank = rank__new();
    u64 start_ns = process->start_ns, cost_ns = governor__cost_ns(tracee);
    u64 cost_before_ns = MIN(tracee->inspection.cost_before_ns, cost_ns);

    builder->tracee = tracee;
    builder->rank = rank;
    builder->last_ns = tracee__last_ns(tracee);
    builder->handles_made =
        g_hash_table_new_full(harvest__hash_place, harvest__same_place, g_free, NULL);
    rank->rank = tracee->world.rank >= 0 ? tracee->world.rank : tracee->identity.rank;
    rank->host = g_intern_string(g_get_host_name());
    rank->pid = tracee->pid;
    rank->by_agent = tracee->by_agent;
    rank->timeline.tracee_id = tracee->session->trace ? tracee->id : 0;
    rank->program = tracee->identity.program;
    rank->command = tracee->identity.command;
    rank->start_unix_ns = clock__to_unix_ns(start_ns ?: builder->last_ns);
    if (start_ns)
        rank->wall_ns = MAX(process->end_ns ?: builder->last_ns, start_ns) - start_ns;
    rank->mpi_ns = process->mpi_ns;
    rank->mpi_threads = process->peak_mpi_threads;
    rank->saw_init = process->saw_init;
    rank->began_finalize = process->end_ns != 0;
    rank->saw_finalize = process->saw_finalize;
    rank->trace_was_off = process->marks.was_paused;
    rank->overhead =
        (struct overhead){process->hit_count, process->sample_count, cost_ns - cost_before_ns,
                          tracee->session->start_delay_ns + process->delay_ns + cost_before_ns};
    describe_end(tracee, rank);
    queues__harvest(tracee, rank);
    for (int kind = 0; kind < LOSS_KIND_COUNT; kind++)
        rank__add_loss(rank, g_intern_static_string(loss_names[kind]), process->losses[kind]);
    rank__add_loss(rank, g_intern_static_string("counter_budget"),
                   tracee->session->kernel->state->counters_stopped);
    return builder;
}

static void free_builder(gpointer data)
{
    struct rank_builder *builder = data;

    g_hash_table_unref(builder->handles_made);
    g_free(builder);
}

static void note_unread_files(struct record *record, const struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count; i++) {
        const struct module *module = mappings[i].module;
        const char *symbols = module__symbol_trouble(module);
        const char *lines = space__line_trouble(space, module);

        if (symbols || lines)
            record__add_note(record, "%s of %s may be missing: %s.",
                             symbols ? "Symbols, probes and stack frames" : "Source lines",
                             module__path(module), symbols ?: lines);
    }
}

static void note_caveats(struct record *record, const struct session *session,
                         const GPtrArray *tracees)
{
    u64 overdraft_ns = 0;

    FOR_EACH (struct tracee, tracee, tracees) {
        if (tracee->inspection.layout_problem)
            record__add_note(record, "%s", tracee->inspection.layout_problem);
        note_unread_files(record, tracee->space);
        if (tracee->coverage.has_unprobed_functions)
            record__add_note(
                record, "Only the MPI functions that the job's files import or name were probed. "
                        "It also uses dlsym, and calls of any other would be missing.");
        if (tracee->replaced)
            record__add_note(record, "A rank ran another program; its figures end there.");
        overdraft_ns = MAX(overdraft_ns, governor__overdraft_ns(tracee));
    }
    /* The buffer checks have a note of their own, and their cost cannot be told apart. */
    if (overdraft_ns && session->options.leaks && !session->options.check_buffers &&
        session->options.mode == MODE_BUDGET)
        record__add_note(record,
                         "--leaks kept every function that makes or frees a handle exact, which "
                         "cost a rank up to %s more than the overhead budget.",
                         units__time(overdraft_ns).text);
}

void harvest__ranks(struct session *session, const GPtrArray *tracees, struct record *record)
{
    struct harvest harvest = {session, record,
                              g_hash_table_new_full(NULL, NULL, NULL, free_builder)};
    g_autoptr(GHashTable) networks = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct tracee, tracee, tracees) {
        struct rank_builder *builder = new_builder(tracee);
        s32 size = tracee->world.size > 0 ? tracee->world.size : tracee->identity.size;

        record->size = MAX((s32)record->size, size);
        g_hash_table_insert(harvest.builders, GUINT_TO_POINTER(tracee->id), builder);
        record__add_rank(record, builder->rank);
        buffer_check__harvest(tracee, governor__overdraft_ns(tracee), builder->rank, record);
        network__harvest(tracee, networks, &builder->rank->network);
    }
    open_calls__check(session, clock__now_ns());
    record__join_commands(record);
    progress__begin("looking up source lines", 0);
    harvest__calls(&harvest);
    if (!record->serial)
        harvest__handles(&harvest);
    profiler__catch_up(session);
    FOR_EACH (struct tracee, tracee, tracees) {
        struct open_call *call = &harvest__builder(&harvest, tracee->id)->rank->open_call;

        if (call->peer == RANK_UNKNOWN && call->elapsed_ns > 50 * MILLISECOND_NS)
            rank_locator__complete(tracee, call);
        stalls__harvest(tracee, harvest__builder(&harvest, tracee->id)->rank);
        harvest__profile(harvest__builder(&harvest, tracee->id));
    }
    harvest__regions(&harvest, harvest__counters);
    harvest__communicators(&harvest);
    harvest__routes(&harvest);
    unreceived__find(record);
    harvest__files(&harvest);
    progress__end();
    epochs__harvest(&harvest);
    rank__add_loss(record->ranks->pdata[0], g_intern_static_string("events"),
                   session->kernel->state->lost_events -
                       ((struct tracee *)tracees->pdata[0])->job->events_lost_before);
    rank__add_loss(
        record->ranks->pdata[0], g_intern_static_string("processes"),
        untraced__count_for(session, ((struct tracee *)tracees->pdata[0])->identity.uid) -
            ((struct tracee *)tracees->pdata[0])->job->untraced_before);
    note_caveats(record, session, tracees);
    if (session->options.without_bpf)
        record__add_note(record, "%s", session->options.without_bpf);
    untraced__explain(session, record);
    harvest__builds(tracees, record);
    g_hash_table_unref(harvest.builders);
}

struct rank *harvest__brief(struct tracee *tracee)
{
    g_autoptr(GHashTable) builders = g_hash_table_new_full(NULL, NULL, NULL, free_builder);
    g_autoptr(record_t) notes = record__new();
    struct harvest harvest = {tracee->session, notes, builders};
    struct rank_builder *builder = new_builder(tracee);

    builder->brief = true;
    g_hash_table_insert(builders, GUINT_TO_POINTER(tracee->id), builder);
    harvest__brief_calls(&harvest, builder);
    if (tracee->library)
        harvest__brief_handles(&harvest, builder);
    return builder->rank;
}

void harvest__brief_regions(struct tracee *tracee, struct rank *rank)
{
    g_autoptr(GHashTable) builders = g_hash_table_new(NULL, NULL);
    g_autoptr(record_t) notes = record__new();
    struct rank_builder builder = {
        .tracee = tracee, .rank = rank, .last_ns = tracee__last_ns(tracee), .brief = true};

    g_hash_table_insert(builders, GUINT_TO_POINTER(tracee->id), &builder);
    harvest__regions(&(struct harvest){tracee->session, notes, builders}, harvest__counters);
}
