#include "capture/where/pending_operations.h"

#include "capture/state/tables.h"
#include "elf/recovery.h"
#include "mpi/pending.h"

#define MAX_LISTED_MEMBERS 8192 /* over all of one rank's communicators */
#define OPEN_MPI_THREAD_MULTIPLE 3

struct pending_operations {
    struct tracee *tracee;
    struct rank_status *status;
    struct target target;
    struct mpi_layout layout;
    GArray *pending;   /* struct pending, in step with the status's */
    GHashTable *comms; /* handle to struct comm_view */
};

/* What is known of a call's arguments. */
struct arguments {
    const struct call_rule *rule;
    u64 comm, requests, request; /* 0 if unknown; requests is an array's address */
    u32 request_count;
    struct operation send, receive;
};

static u64 list_members(struct pending_operations *operations, u64 comm, u32 size)
{
    GArray *members = operations->status->members;
    guint first = members->len;
    u64 hash = 1;

    for (u32 peer = 0; peer < size && hash; peer++) {
        s32 rank =
            first + size > MAX_LISTED_MEMBERS
                ? -1
                : pending__world_rank(&operations->target, &operations->layout, comm, (s32)peer);

        hash = rank < 0 ? 0 : (hash * 0x100000001b3 + 2 * (u64)rank) | 1;
        g_array_append_vals(members, &(struct member_of){.rank = rank}, 1);
    }
    for (guint i = first; i < members->len; i++)
        g_array_index(members, struct member_of, i).members = hash;
    return hash;
}

static struct comm_view read_comm(struct pending_operations *operations, u64 comm)
{
    const struct tracee *tracee = operations->tracee;
    struct comm_key key = {.tracee_id = tracee->id, .value = comm};
    bool is_inter = false;
    struct comm_view view = {
        .size = pending__peer_count(&operations->target, &operations->layout, comm, &is_inter)};
    struct comm_state state;

    if (view.size && comm == operations->layout.comm_world)
        return (struct comm_view){WORLD_ID, WORLD_ID, view.size, "MPI_COMM_WORLD"};
    /* The two sides of an intercommunicator list different members, so neither list identifies it.
     */
    if (view.size && !is_inter)
        view.members = list_members(operations, comm, view.size);
    if (view.size && comm == operations->layout.comm_self) {
        g_strlcpy(view.name, "MPI_COMM_SELF", sizeof(view.name));
    } else if (!tracee->process->breakdown.handles_unsure &&
               LOOK_UP(tracee, live_comms, &key, &state)) {
        view.id = (state.flags & (COMM_MATCHED | COMM_POOLED)) == COMM_MATCHED ? state.id : 0;
        memcpy(view.name, state.name, sizeof(view.name) - 1);
    }
    return view;
}

static struct comm_view view_comm(struct pending_operations *operations, u64 comm)
{
    struct comm_view *view = g_hash_table_lookup(operations->comms, GSIZE_TO_POINTER(comm));

    if (!view) {
        view = g_new(struct comm_view, 1);
        *view = read_comm(operations, comm);
        g_hash_table_insert(operations->comms, GSIZE_TO_POINTER(comm), view);
    }
    return *view;
}

static struct operation translate(struct pending_operations *operations, const struct pending *raw)
{
    const struct mpi_layout *layout = &operations->layout;

    return (struct operation){
        .comm = view_comm(operations, raw->comm),
        .peer = raw->peer == layout->any_source
                    ? RANK_ANY
                    : pending__world_rank(&operations->target, layout, raw->comm, raw->peer),
        .tag = raw->tag == layout->any_tag ? TAG_ANY : MAX(raw->tag, TAG_NONE),
        .sends = raw->sends,
        .internal = raw->internal,
    };
}

/* From the probe that saw the request posted. */
static bool recall(struct pending_operations *operations, u64 request, struct operation *operation)
{
    const struct tracee *tracee = operations->tracee;
    struct handle_key key = {.tracee_id = tracee->id, .kind = HANDLE_REQUEST, .value = request};
    struct handle_state state;

    if (!LOOK_UP(tracee, handles, &key, &state) ||
        state.made_ns <= tracee->process->trust_requests_after_ns)
        return false;

    const struct call_rule *rule = &tracee->session->catalog.rules[state.function % MAX_FUNCTIONS];

    if (rule->class != CLASS_P2P || !rule->position[ROLE_DEST] == !rule->position[ROLE_SOURCE])
        return false;
    *operation = (struct operation){view_comm(operations, state.comm), state.peer, state.tag,
                                    .sends = rule->position[ROLE_DEST]};
    return true;
}

struct pending_operations *pending_operations__new(struct tracee *tracee,
                                                   struct rank_status *status)
{
    struct pending_operations *operations = g_new0(struct pending_operations, 1);
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    *operations = (struct pending_operations){tracee,
                                              status,
                                              {tracee->library, tracee->space, 0},
                                              tracee->process->layout,
                                              g_array_new(FALSE, FALSE, sizeof(struct pending)),
                                              g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (size_t i = 0; i < count; i++)
        if (mappings[i].module == tracee->library && !mappings[i].gone)
            operations->target.bias = mappings[i].bias;
    if (operations->layout.readable & READABLE_PEERS)
        status->state.pending_is_whole =
            (operations->layout.family == FAMILY_OPEN_MPI ? pending__of_open_mpi
                                                          : pending__of_mpich)(
                &operations->target, &operations->layout, operations->pending);
    if (!status->state.pending_is_whole)
        g_array_set_size(operations->pending, 0);
    FOR_EACH_ELEMENT (struct pending, raw, operations->pending) {
        struct operation operation = translate(operations, raw);

        if (raw->peer == NOT_KNOWN)
            recall(operations, raw->request, &operation);
        g_array_append_val(status->pending, operation);
    }
    return operations;
}

void pending_operations__free(struct pending_operations *operations)
{
    g_array_unref(operations->pending);
    g_hash_table_unref(operations->comms);
    g_free(operations);
}

bool pending_operations__allows_threads(const struct pending_operations *operations)
{
    u64 level = target__variable(&operations->target, "ompi_mpi_thread_provided");

    return !level || target__u32(&operations->target, level) >= OPEN_MPI_THREAD_MULTIPLE;
}

static void await(struct pending_operations *operations, const struct thread_call *call,
                  struct operation operation)
{
    operation.tid = call->tid;
    g_array_append_val(operations->status->awaited, operation);
}

static struct operation *pending_at(const struct pending_operations *operations, guint index)
{
    return &g_array_index(operations->status->pending, struct operation, index);
}

static bool could_be(const struct operation *known, const struct operation *other)
{
    return known->sends == other->sends && !other->internal &&
           (known->peer == RANK_UNKNOWN || other->peer == RANK_UNKNOWN ||
            known->peer == other->peer) &&
           (known->tag == TAG_NONE || other->tag == TAG_NONE || known->tag == other->tag);
}

/*
 * A blocking call's own request is among the pending ones, unless it is done, as one half of an
 * exchange may be. Each of the two then supplies what the other lacks.
 */
static void await_blocking(struct pending_operations *operations, const struct arguments *arguments,
                           struct operation known, struct thread_call *call)
{
    bool is_exchange =
        arguments->rule->position[ROLE_DEST] && arguments->rule->position[ROLE_SOURCE];
    struct operation *own = NULL;
    u64 latest = 0;
    guint candidates = 0;

    for (guint i = 0; i < operations->pending->len && arguments->rule->transfer; i++) {
        const struct pending *raw = &g_array_index(operations->pending, struct pending, i);

        if (!could_be(&known, pending_at(operations, i)) ||
            (arguments->comm && raw->comm && raw->comm != arguments->comm))
            continue;
        candidates++;
        if (raw->sequence >= latest)
            own = pending_at(operations, i);
        latest = MAX(latest, raw->sequence);
    }
    if (!candidates && is_exchange && operations->status->state.pending_is_whole)
        return;
    /* A thread that is blocked in a receive has posted none since. */
    if (own && (candidates == 1 || (latest && arguments->comm && !is_exchange)) &&
        (candidates == 1 || operations->status->state.mpi_threads <= 1)) {
        own->peer = own->peer == RANK_UNKNOWN ? known.peer : own->peer;
        own->comm = own->comm.size ? own->comm : call->comm;
        own->tag = own->tag == TAG_NONE ? known.tag : own->tag;
        if (!is_exchange || (known.peer != RANK_UNKNOWN && known.tag != TAG_NONE) ||
            operations->pending->len == 1)
            known = *own;
    }
    if (is_exchange && !operations->status->state.pending_is_whole)
        call->kind = WAIT_FOR_ONE;
    call->comm = call->comm.size ? call->comm : known.comm;
    known.comm = call->comm;
    await(operations, call, known);
}

static void await_request(struct pending_operations *operations, u64 request,
                          struct thread_call *call)
{
    struct operation operation = {.peer = RANK_UNKNOWN, .tag = TAG_NONE};

    for (guint i = 0; i < operations->pending->len; i++) {
        if (g_array_index(operations->pending, struct pending, i).request == request) {
            await(operations, call, *pending_at(operations, i));
            return;
        }
    }
    if (request == operations->layout.null_handle[HANDLE_REQUEST])
        return;

    bool is_known = recall(operations, request, &operation);

    /* A send or receive that is not pending is done, and does not hold up a wait for all. */
    if (operations->status->state.pending_is_whole && (is_known || call->kind == WAIT_FOR_ALL))
        return;
    call->kind = WAIT_FOR_ONE;
    await(operations, call, operation);
}

static void await_requests(struct pending_operations *operations, const struct arguments *arguments,
                           struct thread_call *call)
{
    u64 width = operations->layout.handle_bytes;

    if (arguments->rule->position[ROLE_INDEX] || arguments->rule->position[ROLE_INDICES])
        call->kind = WAIT_FOR_ONE;
    if (arguments->request) {
        await_request(operations,
                      width == sizeof(u32) ? (u32)arguments->request : arguments->request, call);
        return;
    }
    for (u32 i = 0; arguments->requests && arguments->request_count <= MAX_PENDING &&
                    i < arguments->request_count;
         i++) {
        u64 request = 0;

        space__read(operations->target.space, arguments->requests + i * width, &request, width);
        await_request(operations, request, call);
    }
}

static void add_call(struct pending_operations *operations, const struct arguments *arguments,
                     struct thread_call *call)
{
    const struct call_rule *rule = arguments->rule;

    call->comm = view_comm(operations, arguments->comm);
    if (call->kind == WAIT_FOR_ALL && rule->class == CLASS_WAIT)
        await_requests(operations, arguments, call);
    if (call->kind != WAIT_COLLECTIVE && rule->class == CLASS_P2P && rule->position[ROLE_SOURCE])
        await_blocking(operations, arguments, arguments->receive, call);
    if (call->kind != WAIT_COLLECTIVE && rule->class == CLASS_P2P && rule->position[ROLE_DEST])
        await_blocking(operations, arguments, arguments->send, call);
}

void pending_operations__add_probed(struct pending_operations *operations,
                                    const struct thread_view *view, struct thread_call *call)
{
    const struct call_rule *rule =
        &operations->tracee->session->catalog.rules[view->function % MAX_FUNCTIONS];
    struct arguments arguments = {
        .rule = rule,
        .comm = view->comm,
        .requests = view->request_count > 1 ? view->requests : 0,
        .request = view->request,
        .request_count = view->request_count,
        .send = {.peer = view->dest,
                 .tag = rule->position[ROLE_SOURCE] ? TAG_NONE : view->tag,
                 .sends = true},
        .receive = {.peer = view->peer, .tag = view->tag},
    };

    add_call(operations, &arguments, call);
}

static s32 int_or_unknown(struct recovered argument)
{
    return argument.bytes ? (s32)argument.value : NOT_KNOWN;
}

void pending_operations__add_unprobed(struct pending_operations *operations, unsigned function,
                                      const struct thread_snapshot *thread,
                                      struct thread_call *call)
{
    const struct call_rule *rule = &operations->tracee->session->catalog.rules[function];
    const struct symbol *symbol = module__find_symbol(operations->target.module, call->name);
    struct recovered found[MAX_ARGUMENTS + 1] = {0}; /* by position, so the first stays unknown */
    struct arguments arguments = {.rule = rule};
    const u8 *at = rule->position;
    u32 width = operations->layout.handle_bytes;

    if (symbol && thread && operations->layout.family)
        recovery__find_arguments(operations->target.space, thread,
                                 symbol->address + operations->target.bias, found + 1,
                                 rule->argument_count);
    if (width && found[at[ROLE_COMM]].bytes >= width)
        arguments.comm =
            width == sizeof(u32) ? (u32)found[at[ROLE_COMM]].value : found[at[ROLE_COMM]].value;
    if (found[at[ROLE_REQUESTS] | at[ROLE_REQUEST]].bytes == sizeof(u64))
        arguments.requests = found[at[ROLE_REQUESTS] | at[ROLE_REQUEST]].value;
    arguments.request_count = at[ROLE_REQUEST] ? 1 : (u32)found[at[ROLE_REQUEST_COUNT]].value;
    arguments.send =
        translate(operations, &(struct pending){.comm = arguments.comm,
                                                .peer = int_or_unknown(found[at[ROLE_DEST]]),
                                                .tag = int_or_unknown(found[at[ROLE_SEND_TAG]]),
                                                .sends = true});
    arguments.receive =
        translate(operations, &(struct pending){.comm = arguments.comm,
                                                .peer = int_or_unknown(found[at[ROLE_SOURCE]]),
                                                .tag = int_or_unknown(found[at[ROLE_RECV_TAG]])});
    add_call(operations, &arguments, call);
}
