#include "capture/where/rank_locator.h"

#include "base/clock.h"
#include "capture/agent/mirror.h"
#include "capture/profile/sleeper.h"
#include "capture/sample/sampling.h"
#include "capture/state/places.h"
#include "capture/where/callbacks.h"
#include "capture/where/pending_operations.h"
#include "capture/where/thread_stacks.h"
#include "mpi/calls.h"
#include "os/procfs.h"
#include "pvar/service.h"

#define MAX_THREADS_WALKED 256

static enum wait_kind kind_of(const struct tracee *tracee, const struct call_rule *rule)
{
    /* A session can send after the world has ended. */
    if (rule->action == ACTION_FINALIZE)
        return tracee->process->sessions ? WAIT_OTHER : WAIT_FINALIZE;
    if (rule->position[ROLE_NEW_REQUEST])
        return WAIT_OTHER;
    if (rule->class == CLASS_P2P || rule->class == CLASS_WAIT)
        return rule->position[ROLE_FLAG] ? WAIT_POLLING : WAIT_FOR_ALL;
    if (rule->class == CLASS_COLLECTIVE)
        return WAIT_COLLECTIVE;
    return WAIT_OTHER;
}

static struct thread_call describe(struct tracee *tracee, unsigned function, u32 tid,
                                   const struct stack *stack)
{
    const struct catalog *catalog = &tracee->session->catalog;
    const struct call_rule *rule = &catalog->rules[function];
    struct schedstat schedule = {0};

    procfs__schedstat(tracee->pid, (pid_t)tid, &schedule);

    struct thread_call call = {
        .tid = tid,
        /* MPI_Testsome has no flag to tell it from MPI_Waitsome. */
        .kind = g_str_has_prefix(catalog->names[function], "MPI_Test") ? WAIT_POLLING
                                                                       : kind_of(tracee, rule),
        .run_ns = schedule.running_ns,
        .probed = tracee->coverage.covered[function] && !tracee->process->off[function],
        .root = RANK_UNKNOWN,
        .computes = rule->position[ROLE_OP] && (rule->transfer != TRANSFER_ALLREDUCE ||
                                                strstr(catalog->names[function], "Scan")),
    };

    g_strlcpy(call.name, catalog->names[function], sizeof(call.name));
    call.place = plain_frame__of(stack ? stack->frames : NULL);
    return call;
}

static void add_thread(struct tracee *tracee, u32 index, enum status_depth depth,
                       struct pending_operations *operations, struct rank_status *status)
{
    struct thread_view view = tracee->session->kernel->views[index];
    const struct sampled_thread *thread =
        tracee->sampling ? g_hash_table_lookup(tracee->sampling->threads, GUINT_TO_POINTER(index))
                         : NULL;
    const struct sampled_site *site =
        thread && view.outside_ns <= thread->call.since_ns ? thread->call.site : NULL;
    bool is_probed = is_in_probed_call(tracee->process, &view);
    const struct stack *stack = NULL;

    if (!is_probed && !site)
        return;

    unsigned function = is_probed ? view.function % MAX_FUNCTIONS : site->function;

    bool has_lines = depth == STATUS_CALLS || depth == STATUS_WAITS;

    if (has_lines && (is_probed || !site->depth))
        stack = places__stack(tracee, function, is_probed ? view.place : site->place);
    else if (has_lines)
        stack = places__stack_of_returns(tracee, function, site->return_addresses, site->depth);

    struct thread_call call = describe(tracee, function, view.tid, stack);

    call.elapsed_ns = clock__now_ns() - (is_probed ? view.start_ns : thread->call.since_ns);
    call.at_least = !is_probed;
    /* A call whose probes came off while it ran is still the one that they saw begin. */
    if (operations && (is_probed || !site->depth) && view.function)
        pending_operations__add_probed(operations, &view, &call);
    else if (operations && site)
        pending_operations__add_unprobed(operations, site->function,
                                         thread->kept.stack ? &thread->kept : NULL, &call);
    if (operations)
        call.computes |= callbacks__may_be_running(tracee, &call);
    g_array_append_val(status->calls, call);
}

static void add_threads(struct tracee *tracee, enum status_depth depth,
                        struct pending_operations *operations, struct rank_status *status)
{
    const struct kernel *kernel = tracee->session->kernel;

    mirror__refresh_views(tracee);
    for (u32 i = 0; i < kernel->state->views_used; i++)
        if (kernel->views[i].tracee_id == tracee->id && kernel->views[i].tid &&
            !kernel->views[i].exit_ns)
            add_thread(tracee, i, depth, operations, status);
}

/* A library's own thread sleeps in the kernel, with none of the program's code on its stack. */
static bool is_idle_helper(struct tracee *tracee, u32 tid)
{
    struct sleeper sleeper;
    struct backtrace trace;

    if (tid == (u32)tracee->pid || sleeper__find(tracee->pid, (pid_t)tid, &sleeper))
        return false;

    g_autofree u8 *stack G_GNUC_UNUSED = space__copy_stack(tracee->space, &sleeper.thread);

    space__unwind(tracee->space, &sleeper.thread, NULL, NULL, &trace);
    for (unsigned i = 0; i < trace.depth; i++) {
        const struct mapping *mapping = space__mapping_at(tracee->space, trace.pc[i]);

        if (!mapping || library__module_role(mapping->module) == MODULE_APPLICATION)
            return false;
    }
    return trace.complete;
}

static bool has_other_threads(struct tracee *tracee, const struct rank_status *status)
{
    g_autoptr(GArray) threads = procfs__threads(tracee->pid);

    FOR_EACH_ELEMENT (pid_t, tid, threads) {
        bool is_in_call = false;

        FOR_EACH_ELEMENT (struct thread_call, call, status->calls)
            is_in_call |= call->tid == (u32)*tid;
        if (!is_in_call && (threads->len > MAX_THREADS_WALKED || !is_idle_helper(tracee, *tid)))
            return true;
    }
    return false;
}

static void read_variables(struct subject *subject, struct reading *readings)
{
    static const char *const names[READING_COUNT] = {
        "mpitrace_time_wall_ns",          "mpitrace_time_mpi_ns",
        "mpitrace_calls_count",           "mpitrace_calls_bytes_sent",
        "pml_ob1_unexpected_msgq_length", "pml_ob1_posted_recvq_length",
        "mpitrace_handles_live"};

    subject__refresh(subject);
    if (!registry__find(subject__registry(subject), names[READING_POSTED], NULL))
        subject__load_library(subject, NULL);
    for (int i = 0; i < READING_COUNT; i++) {
        const struct pvar *variable = registry__find(subject__registry(subject), names[i], NULL);
        g_autoptr(GArray) values = variable ? pvar__read_bound(variable, NULL, NULL) : NULL;

        readings[i].quality = values ? QUALITY_EXACT : QUALITY_UNKNOWN;
        for (guint j = 0; values && j < values->len; j++) {
            const struct pvar_value *value = &g_array_index(values, struct pvar_value, j);

            readings[i].value += value->whole;
            readings[i].quality = MAX(readings[i].quality, value->quality);
        }
    }
}

struct rank_status *rank_locator__of(struct tracee *tracee, enum status_depth depth)
{
    const struct identity *identity = &tracee->identity;
    struct rank_status *status = rank_status__new();
    struct pending_operations *operations =
        depth == STATUS_WAITS ? pending_operations__new(tracee, status) : NULL;
    struct rank_state *state = &status->state;

    status->job_id = identity->job_id;
    status->job_key = identity->job_key;
    status->command = identity->command;
    status->user = tracee__user_name(tracee);
    state->rank = tracee->world.rank >= 0 ? tracee->world.rank : identity->rank;
    state->size = tracee->world.size > 0 ? tracee->world.size : identity->size;
    state->pid = tracee->pid;
    state->mpi_threads = MAX(tracee->process->peak_mpi_threads, sampler__threads_in_mpi(tracee));
    add_threads(tracee, depth, operations, status);
    if (operations && !status->calls->len)
        thread_stacks__add(tracee, status->frames);
    if (operations) {
        state->other_threads =
            pending_operations__allows_threads(operations) && has_other_threads(tracee, status);
        pending_operations__finish(operations);
    }
    for (int i = 0; i < READING_COUNT; i++)
        state->readings[i].quality = QUALITY_UNKNOWN;
    if (depth == STATUS_FIGURES && tracee->subject)
        read_variables(tracee->subject, state->readings);
    /* Last, so that it also shows a change during this look. */
    state->hits = tracee->process->hit_count;
    state->seen_ns = clock__now_ns();
    return status;
}

static bool is_running_rank(const struct tracee *tracee)
{
    return tracee->job && !tracee->exited && tracee->library;
}

GPtrArray *rank_locator__of_all(struct session *session, enum status_depth depth)
{
    GPtrArray *statuses = rank_status__new_list();

    FOR_EACH (struct tracee, tracee, session->tracees)
        if (is_running_rank(tracee) && tracee__is_rank(tracee))
            g_ptr_array_add(statuses, rank_locator__of(tracee, depth));
    return statuses;
}

static void answer_status(struct connection *connection, struct message *request, void *context)
{
    struct session *session = context;
    u64 depth = message__number(request);
    const char *key = message__text(request);
    g_autoptr(GPtrArray) statuses = rank_status__new_list();
    SCOPED_MESSAGE(reply);

    if (request->broken || depth > STATUS_WAITS) {
        connection__refuse(connection, STATUS_REFUSED,
                           "a look takes a depth up to %d and a job's key", STATUS_WAITS);
        return;
    }
    FOR_EACH (struct tracee, tracee, session->tracees)
        if (is_running_rank(tracee) && tracee__is_rank(tracee) &&
            (!*key || !strcmp(key, tracee->identity.job_key)) &&
            connection__may_see(connection, tracee->pid))
            g_ptr_array_add(statuses, rank_locator__of(tracee, depth));
    FOR_EACH (struct rank_status, status, statuses)
        rank_status__write(status, &reply);
    connection__reply(connection, &reply);
}

void rank_locator__serve(struct session *session)
{
    static const struct request_kind kinds[] = {{REQUEST_STATUS, answer_status}, {0}};

    server__add_kinds(service__server(session->service), kinds, session);
}

void rank_locator__complete(struct tracee *tracee, struct open_call *call)
{
    g_autoptr(GPtrArray) statuses = rank_status__new_list();

    if (!call->name || !is_running_rank(tracee))
        return;

    const struct call_rule *rule = &tracee->session->catalog.rules[calls__find(call->name)];

    /* The look is costly, and is taken for each checkpoint. */
    if (rule->class != CLASS_P2P && rule->class != CLASS_WAIT)
        return;
    g_ptr_array_add(statuses, rank_locator__of(tracee, STATUS_WAITS));

    const struct rank_status *status = statuses->pdata[0];

    if (status->calls->len == 1 && status->awaited->len == 1 &&
        !strcmp(g_array_index(status->calls, struct thread_call, 0).name, call->name)) {
        call->peer = g_array_index(status->awaited, struct operation, 0).peer;
        call->tag = g_array_index(status->awaited, struct operation, 0).tag;
    }
}
