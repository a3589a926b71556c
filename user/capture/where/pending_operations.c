#include "capture/where/pending_operations.h"

#include "capture/state/places.h"
#include "capture/state/tables.h"
#include "capture/state/whole_counts.h"
#include "elf/recovery.h"
#include "mpi/pending.h"

#define MAX_LISTED_MEMBERS 8192 /* over all of one rank's communicators */
#define MAX_COLLECTIVES 256
#define MAX_BRIEF_BYTES (MAX_BRIEF_ELEMENTS * sizeof(double))
#define OPEN_MPI_THREAD_MULTIPLE 3

struct pending_operations {
    struct tracee *tracee;
    struct rank_status *status;
    struct target target;
    struct mpi_layout layout;
    GArray *pending;    /* struct pending, in step with the status's */
    GArray *requests;   /* u64, in step with the status's collectives */
    bool library_lists; /* its pending requests could be read */
    bool saw_all_posts; /* so the program has none that the tracer does not know */
    u32 listed_members;
    GHashTable *comms;   /* handle to struct comm_view */
    GHashTable *indices; /* a pending request to its index, plus 1 */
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
    GArray *ranges = operations->status->members;
    guint first = ranges->len;
    u64 hash = operations->listed_members + size <= MAX_LISTED_MEMBERS;
    bool is_listed = false;

    for (u32 peer = 0; peer < size && hash; peer++) {
        s32 rank = pending__world_rank(&operations->target, &operations->layout, comm, (s32)peer);
        struct member_range *last =
            peer ? &g_array_index(ranges, struct member_range, ranges->len - 1) : NULL;

        hash = rank < 0 ? 0 : (hash * 0x100000001b3 + 2 * (u64)rank) | 1;
        if (last && last->last == rank - 1)
            last->last = rank;
        else
            g_array_append_vals(ranges, &(struct member_range){0, rank, rank}, 1);
    }
    for (guint i = 0; i < ranges->len; i++) {
        struct member_range *range = &g_array_index(ranges, struct member_range, i);

        if (i < first)
            is_listed |= range->members == hash;
        else
            range->members = hash;
    }
    if (!hash || is_listed)
        g_array_set_size(ranges, first);
    else
        operations->listed_members += size;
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
        .internal_tag = raw->internal ? raw->tag : 0,
        .sends = raw->sends,
        .internal = raw->internal,
    };
}

static bool was_seen_made(const struct tracee *tracee, u64 request, struct handle_state *state)
{
    struct handle_key key = {.tracee_id = tracee->id, .kind = HANDLE_REQUEST, .value = request};

    return LOOK_UP(tracee, handles, &key, state) &&
           state->made_ns > tracee->process->trust_requests_after_ns;
}

/* Returns false unless it is just one send or one receive. */
static bool describe_posted(struct pending_operations *operations, const struct handle_state *state,
                            struct operation *operation)
{
    const struct call_rule *rule =
        &operations->tracee->session->catalog.rules[state->function % MAX_FUNCTIONS];

    if (rule->class != CLASS_P2P || !rule->position[ROLE_DEST] == !rule->position[ROLE_SOURCE])
        return false;
    *operation = (struct operation){view_comm(operations, state->comm), state->peer, state->tag,
                                    .sends = rule->position[ROLE_DEST]};
    return true;
}

/* From the probe that saw the request posted. */
static bool recall(struct pending_operations *operations, u64 request, struct operation *operation)
{
    struct handle_state state;

    return was_seen_made(operations->tracee, request, &state) &&
           describe_posted(operations, &state, operation);
}

static struct request_facts read_request(const struct pending_operations *operations, u64 request)
{
    if (operations->layout.family == FAMILY_OPEN_MPI &&
        (operations->layout.readable & READABLE_PEERS))
        return pending__open_mpi_request(&operations->target, &operations->layout, request);
    return operations->library_lists
               ? pending__mpich_request(&operations->target, &operations->layout, request)
               : (struct request_facts){0};
}

static bool is_buffered_send(const char *name)
{
    return name && (g_str_has_prefix(name, "MPI_Bsend") || g_str_has_prefix(name, "MPI_Ibsend"));
}

static bool begins_collective(const struct call_rule *rule)
{
    return rule->class == CLASS_COLLECTIVE && rule->position[ROLE_NEW_REQUEST];
}

static void take_collective(struct pending_operations *operations, u64 request,
                            const struct handle_state *state)
{
    struct tracee *tracee = operations->tracee;
    const struct catalog *catalog = &tracee->session->catalog;
    const struct call_rule *rule = &catalog->rules[state->function % MAX_FUNCTIONS];

    /* One that is left out may be reducing. */
    if (operations->requests->len == MAX_COLLECTIVES) {
        g_array_index(operations->status->collectives, struct thread_call, 0).computes = true;
        return;
    }

    const struct stack *stack =
        places__stack(tracee, state->start_function % MAX_FUNCTIONS, state->start_place);
    bool is_complete = read_request(operations, request).is_complete;
    struct thread_call collective = {
        .place = plain_frame__of(stack ? stack->frames : NULL),
        .comm = view_comm(operations, state->comm),
        .kind = WAIT_COLLECTIVE_REQUEST,
        .root = rule->position[ROLE_ROOT] ? state->dest : RANK_UNKNOWN,
        .computes = (state->flags & HANDLE_MAY_REDUCE_LONG) && !is_complete,
        .is_brief = !(state->flags & (HANDLE_MAY_REDUCE_LONG | HANDLE_UNSIZED)) &&
                    MAX(state->bytes_sent, state->bytes_received) <= MAX_BRIEF_BYTES,
    };

    g_strlcpy(collective.name, catalog->names[state->function % MAX_FUNCTIONS],
              sizeof(collective.name));
    g_array_append_val(operations->status->collectives, collective);
    g_array_append_val(operations->requests, request);
    /* Its transfers would be missing. */
    operations->saw_all_posts &= operations->library_lists || collective.is_brief || is_complete;
}

/* -1 if the request is not pending. */
static int index_of(const struct pending_operations *operations, u64 request)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(operations->indices, GSIZE_TO_POINTER(request))) - 1;
}

static void add_pending(struct pending_operations *operations, const struct pending *raw,
                        struct operation operation)
{
    g_array_append_vals(operations->pending, raw, 1);
    g_array_append_val(operations->status->pending, operation);
    g_hash_table_insert(operations->indices, GSIZE_TO_POINTER(raw->request),
                        GUINT_TO_POINTER(operations->pending->len));
}

static struct operation *pending_at(const struct pending_operations *operations, guint index)
{
    return &g_array_index(operations->status->pending, struct operation, index);
}

static bool is_unexplained_receive(const struct pending_operations *operations, guint index)
{
    const struct pending *raw = &g_array_index(operations->pending, struct pending, index);

    return !raw->is_recalled && !raw->sends && pending_at(operations, index)->peer == RANK_UNKNOWN;
}

/* For a layer whose requests cannot be listed, and for MPICH's persistent ones, which are not. */
static void take_posted(struct pending_operations *operations, u64 request,
                        const struct handle_state *state)
{
    int index = index_of(operations, request);
    struct request_facts facts;
    struct operation operation;

    /* That of MPI_Imrecv names no source, and must not pass for the library's own. */
    if (index >= 0) {
        operations->saw_all_posts = !is_unexplained_receive(operations, index);
        return;
    }
    facts = read_request(operations, request);
    if (facts.is_complete)
        return;
    operations->saw_all_posts = facts.is_known && operations->pending->len < MAX_PENDING &&
                                describe_posted(operations, state, &operation);
    if (operations->saw_all_posts)
        add_pending(operations,
                    &(struct pending){.request = request, .comm = state->comm, .is_recalled = true},
                    operation);
}

static bool take_request(const void *key_data, const void *value, void *context)
{
    const struct handle_key *key = key_data;
    const struct handle_state *state = value;
    struct pending_operations *operations = context;
    const struct tracee *tracee = operations->tracee;

    if (key->tracee_id != tracee->id || key->kind != HANDLE_REQUEST ||
        !(state->flags & HANDLE_ACTIVE) ||
        state->start_ns <= tracee->process->trust_requests_after_ns)
        return false;
    if (begins_collective(&tracee->session->catalog.rules[state->function % MAX_FUNCTIONS]))
        take_collective(operations, key->value, state);
    else if (operations->saw_all_posts)
        take_posted(operations, key->value, state);
    return false;
}

/* Its transfer can go on with no request of the program's to show for it. */
static bool hides_transfer(const struct catalog *catalog, unsigned function)
{
    const struct call_rule *rule = &catalog->rules[function];

    return rule->action == ACTION_REQUEST_FREE || rule->transfer == TRANSFER_RMA ||
           rule->action == ACTION_SPLIT_BEGIN || is_buffered_send(catalog->names[function]);
}

static void find_requests(struct pending_operations *operations)
{
    const struct tracee *tracee = operations->tracee;
    const struct catalog *catalog = &tracee->session->catalog;
    struct kernel *kernel = tracee->session->kernel;
    bool has_collectives = false, has_posts = false;

    /* The lists of Open MPI say all by themselves. */
    operations->saw_all_posts =
        !(operations->library_lists && operations->layout.family == FAMILY_OPEN_MPI) &&
        (operations->layout.readable & READABLE_PEERS) &&
        !tracee->process->trust_requests_after_ns && whole_counts__of_messages(tracee);
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        if (!tracee->process->hits[function])
            continue;
        has_collectives |= begins_collective(&catalog->rules[function]);
        has_posts |= catalog->rules[function].position[ROLE_NEW_REQUEST];
        operations->saw_all_posts &= !hides_transfer(catalog, function);
    }
    if (!has_collectives && !(has_posts && operations->saw_all_posts))
        return;
    if (!tracee->by_agent)
        SWEEP(kernel, handles, take_request, operations);
    else if (tracee->agent)
        tables__sweep_agent(tracee, TABLE_handles, take_request, operations);
    else
        operations->saw_all_posts = false;
}

struct pending_operations *pending_operations__new(struct tracee *tracee,
                                                   struct rank_status *status)
{
    struct pending_operations *operations = g_new0(struct pending_operations, 1);
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct pending));

    *operations = (struct pending_operations){
        .tracee = tracee,
        .status = status,
        .target = {tracee->library, tracee->space, 0},
        .layout = tracee->process->layout,
        .pending = g_array_new(FALSE, FALSE, sizeof(struct pending)),
        .requests = g_array_new(FALSE, FALSE, sizeof(u64)),
        .comms = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .indices = g_hash_table_new(NULL, NULL),
    };
    for (size_t i = 0; i < count; i++)
        if (mappings[i].module == tracee->library && !mappings[i].gone)
            operations->target.bias = mappings[i].bias;
    if (operations->layout.readable & READABLE_PEERS)
        operations->library_lists =
            (operations->layout.family == FAMILY_OPEN_MPI
                 ? pending__of_open_mpi
                 : pending__of_mpich)(&operations->target, &operations->layout, listed);
    if (!operations->library_lists)
        g_array_set_size(listed, 0);
    FOR_EACH_ELEMENT (struct pending, raw, listed) {
        struct operation operation = translate(operations, raw);

        raw->is_recalled = raw->peer == NOT_KNOWN && recall(operations, raw->request, &operation);
        add_pending(operations, raw, operation);
    }
    find_requests(operations);
    /* Only Open MPI's requests can be read one by one where they cannot be listed. */
    operations->saw_all_posts &=
        operations->library_lists || operations->layout.family == FAMILY_OPEN_MPI;
    status->state.pending_is_whole = operations->library_lists || operations->saw_all_posts;
    return operations;
}

/*
 * If every receive of the program's is known, MPICH's others can take none of its messages. That of
 * a blocking call may be among them, but is also awaited.
 */
static void mark_internal_receives(const struct pending_operations *operations)
{
    FOR_EACH_ELEMENT (struct thread_call, call, operations->status->calls)
        if (call->kind == WAIT_OTHER || call->at_least)
            return;
    for (guint i = 0; i < operations->pending->len; i++)
        pending_at(operations, i)->internal |= is_unexplained_receive(operations, i);
}

void pending_operations__finish(struct pending_operations *operations)
{
    if (operations->saw_all_posts)
        mark_internal_receives(operations);
    /* The tracer knows nothing of a collective's own transfers. */
    FOR_EACH_ELEMENT (struct thread_call, call, operations->status->calls)
        if (call->kind == WAIT_COLLECTIVE && !call->is_brief && !operations->library_lists)
            operations->status->state.pending_is_whole = false;
    g_hash_table_unref(operations->indices);
    g_array_unref(operations->pending);
    g_array_unref(operations->requests);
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

        if (raw->is_recalled || !could_be(&known, pending_at(operations, i)) ||
            (arguments->comm && raw->comm && raw->comm != arguments->comm))
            continue;
        candidates++;
        if (raw->sequence >= latest)
            own = pending_at(operations, i);
        latest = MAX(latest, raw->sequence);
    }
    if (!candidates && is_exchange && operations->library_lists)
        return;
    /* A request that does not say whom it is for may be another's, while this half is done. */
    if (is_exchange && (!operations->library_lists || own->peer == RANK_UNKNOWN)) {
        call->kind = WAIT_FOR_ONE;
        own = operations->saw_all_posts ? own : NULL;
    }
    /* With no request it has yet to post one, or is done with it. */
    call->computes |= is_buffered_send(call->name) ||
                      (!candidates && arguments->rule->transfer && operations->library_lists);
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
    call->comm = call->comm.size ? call->comm : known.comm;
    known.comm = call->comm;
    await(operations, call, known);
}

/* Returns false if it is not known to be a collective's. */
static bool await_collective(struct pending_operations *operations, u64 request,
                             struct thread_call *call)
{
    struct request_facts facts = read_request(operations, request);
    GArray *collectives = operations->status->collectives;
    guint index = 0;

    while (index < collectives->len && g_array_index(operations->requests, u64, index) != request)
        index++;
    if (index == collectives->len) {
        if (!facts.is_collective || facts.is_complete || index == MAX_COLLECTIVES ||
            was_seen_made(operations->tracee, request, &(struct handle_state){0}))
            return false;
        g_array_append_vals(collectives,
                            &(struct thread_call){.comm = view_comm(operations, facts.comm),
                                                  .kind = WAIT_COLLECTIVE_REQUEST,
                                                  .root = RANK_UNKNOWN},
                            1);
        g_array_append_val(operations->requests, request);
    }
    if (facts.is_complete)
        return call->kind == WAIT_FOR_ALL;
    if (!facts.is_known)
        call->kind = WAIT_FOR_ONE;
    g_array_index(collectives, struct thread_call, index).tid = call->tid;
    return true;
}

static void await_request(struct pending_operations *operations, u64 request,
                          struct thread_call *call)
{
    struct operation operation = {.peer = RANK_UNKNOWN, .tag = TAG_NONE};
    int index = index_of(operations, request);

    if (index >= 0) {
        await(operations, call, *pending_at(operations, index));
        return;
    }
    if (request == operations->layout.null_handle[HANDLE_REQUEST] ||
        await_collective(operations, request, call))
        return;

    bool is_known = recall(operations, request, &operation);
    struct request_facts facts = read_request(operations, request);
    /* As a generalized request, whose polling function may yet send. */
    bool is_other = facts.is_known && !facts.is_complete;

    /* A send or receive that is not pending is done, and does not hold up a wait for all. */
    if (operations->status->state.pending_is_whole &&
        (is_known || (call->kind == WAIT_FOR_ALL && !is_other)))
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

    if (call->kind == WAIT_COLLECTIVE && rule->position[ROLE_ROOT])
        call->root = view->dest;
    call->is_brief = call->kind == WAIT_COLLECTIVE && !view->may_work_long;
    call->computes &= !call->is_brief;
    add_call(operations, &arguments, call);
}

static s32 int_or_unknown(struct recovered argument)
{
    return argument.bytes ? (s32)argument.value : NOT_KNOWN;
}

static bool is_predefined(const struct pending_operations *operations, enum handle_kind kind,
                          struct recovered argument)
{
    u32 width = operations->layout.handle_bytes;

    return width && argument.bytes >= width &&
           pending__is_predefined(&operations->target, &operations->layout, kind,
                                  width == sizeof(u32) ? (u32)argument.value : argument.value);
}

/* As may_work_long() tells it for a call that was seen to begin. */
static bool is_brief(const struct pending_operations *operations, const struct call_rule *rule,
                     const struct recovered *found)
{
    static const enum role sides[][2] = {{ROLE_SEND_COUNT, ROLE_SEND_TYPE},
                                         {ROLE_RECV_COUNT, ROLE_RECV_TYPE}};
    const u8 *at = rule->position;

    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        struct recovered count = found[at[sides[i][0]]];

        if (at[sides[i][0]] &&
            (!count.bytes || (rule->flags & CALL_LARGE_COUNT) ||
             (u32)count.value > most_brief_elements(rule, operations->layout.world_size) ||
             !(at[ROLE_OP] ? is_predefined(operations, HANDLE_OP, found[at[ROLE_OP]])
                           : is_predefined(operations, HANDLE_DATATYPE, found[at[sides[i][1]]]))))
            return false;
    }
    return can_be_brief(rule);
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
    if (call->kind == WAIT_COLLECTIVE && found[at[ROLE_ROOT]].bytes)
        call->root = (s32)found[at[ROLE_ROOT]].value;
    call->is_brief = call->kind == WAIT_COLLECTIVE && is_brief(operations, rule, found);
    call->computes &= !call->is_brief;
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
