/* Follows each nonblocking operation from the call that posts it to the one that completes it. */
#include "base/loops.h"
#include "buffers/state.h"
#include "mpi/calls.h"

#define MAX_OPERATIONS 16384

static GQueue *listed_under(const struct checker *checker, enum handle_index index, u64 key)
{
    return g_hash_table_lookup(checker->indexes[index], GSIZE_TO_POINTER(key));
}

static void list(struct checker *checker, struct operation *operation, enum handle_index index,
                 u64 key)
{
    GQueue *queue = listed_under(checker, index, key);

    if (!key)
        return;
    if (!queue) {
        queue = g_new0(GQueue, 1);
        g_hash_table_insert(checker->indexes[index], GSIZE_TO_POINTER(key), queue);
    }
    operation->keys[index] = key;
    operation->links[index].data = operation;
    g_queue_push_tail_link(queue, &operation->links[index]);
}

static void discard(struct checker *checker, struct operation *operation)
{
    for (int index = 0; index < INDEX_COUNT; index++) {
        GQueue *queue = listed_under(checker, index, operation->keys[index]);

        if (queue)
            g_queue_unlink(queue, &operation->links[index]);
        if (queue && !queue->length)
            g_hash_table_remove(checker->indexes[index], GSIZE_TO_POINTER(operation->keys[index]));
    }
    for (int use = 0; use < USE_COUNT; use++) {
        pending__remove(checker, &operation->buffers[use]);
        footprint__free(operation->buffers[use].memory);
    }
    owner_frames__release(checker, operation->variable_owner);
    if (checker->newest == operation)
        checker->newest = NULL;
    g_hash_table_remove(checker->operations, operation);
    g_free(operation);
}

static void complete(struct checker *checker, struct operation *operation, const struct note *note)
{
    pending__compare(checker, &operation->buffers[USE_READ], note);
    for (int use = 0; use < USE_COUNT; use++)
        pending__remove(checker, &operation->buffers[use]);
    operation->active = false;
    windows__take_write(checker, operation);
    if (!operation->persistent || call_table[note->function].rule.action == ACTION_REQUEST_FREE)
        discard(checker, operation);
}

static void complete_listed(struct checker *checker, const GQueue *queue, const struct note *note)
{
    for (GList *link = queue ? queue->head : NULL, *next; link; link = next) {
        next = link->next;
        complete(checker, link->data, note);
    }
}

static void check_against(struct checker *checker, const struct footprint *memory,
                          enum use pending_use, const struct note *note)
{
    struct block span = {memory->low, memory->high - memory->low};
    g_autoptr(GPtrArray) near = pending__near(checker, pending_use, span);

    FOR_EACH (struct buffer, buffer, near) {
        struct fault fault = {.kind = FAULT_OVERLAP, .call = {note->function, note->place}};
        enum overlap overlap = footprint__overlap(memory, buffer->memory);

        if (overlap == OVERLAP_FOUND)
            checker__report(checker, buffer, &fault);
        else if (overlap == OVERLAP_UNDECIDED)
            checker__lose(checker, LOSS_BUFFER_OVERLAPS);
    }
}

/* Only two readers may share memory. */
static void check_overlap(struct checker *checker, const struct footprint *memory, enum use use,
                          const struct note *note)
{
    if (!memory->bytes)
        return;
    check_against(checker, memory, USE_WRITE, note);
    if (use == USE_WRITE)
        check_against(checker, memory, USE_READ, note);
}

void operations__check_call(struct checker *checker, const struct call_note *call)
{
    if (!checker->pending_count)
        return;

    struct operands operands = operands__of(&checker->mpi, checker->types, call);

    for (int use = 0; use < USE_COUNT; use++) {
        if (operands.memory[use]->unknown)
            checker__lose(checker, LOSS_BUFFER_OVERLAPS);
        check_overlap(checker, operands.memory[use], use, &call->note);
        footprint__free(operands.memory[use]);
    }
}

static void count_posted(struct buffer_coverage *coverage, const struct buffer *buffer)
{
    bool unknown = buffer->memory->unknown;

    coverage->buffers += unknown || buffer->memory->bytes;
    coverage->bytes += buffer->bytes;
    coverage->unchecked_buffers += unknown;
    coverage->unchecked_bytes += unknown ? buffer->bytes : 0;
    coverage->send_buffers += buffer->use == USE_READ && (unknown || buffer->memory->bytes);
    coverage->send_bytes += buffer->use == USE_READ ? buffer->bytes : 0;
}

static void activate(struct checker *checker, struct operation *operation, const struct note *note)
{
    if (operation->active)
        return;
    operation->active = true;
    operation->posted = (struct call_site){note->function, note->place};
    for (int use = 0; use < USE_COUNT; use++)
        check_overlap(checker, operation->buffers[use].memory, use, note);
    for (int use = 0; use < USE_COUNT; use++) {
        struct buffer *buffer = &operation->buffers[use];

        count_posted(checker->coverage, buffer);
        if (buffer->memory->bytes) {
            pending__add(checker, buffer, note);
            checker->newest = operation;
        }
    }
}

static void list_by_handles(struct checker *checker, struct operation *operation,
                            const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;
    u64 variable = call->args[rule->position[ROLE_NEW_REQUEST]];
    u64 request = call->request;

    if (request != checker->mpi.layout->null_handle[HANDLE_REQUEST])
        list(checker, operation, BY_REQUEST, request);
    if (request && mpi_process__is_shared_request(&checker->mpi, request)) {
        list(checker, operation, BY_VARIABLE, variable);
        operation->variable_owner = owner_frames__find(checker, &call->note, variable);
    }
    if (rule->transfer == TRANSFER_RMA)
        list(checker, operation, BY_WINDOW,
             mpi_process__handle(&checker->mpi, call->args[rule->position[ROLE_WIN]]));
    else if (rule->action == ACTION_SPLIT_BEGIN)
        list(checker, operation, BY_WINDOW, call->args[rule->position[ROLE_FILE]]);
    operation->target = (s32)call->args[rule->position[ROLE_DEST]];
}

void operations__post(struct checker *checker, const struct call_note *call)
{
    struct operands operands = operands__of(&checker->mpi, checker->types, call);
    struct operation *operation = g_new0(struct operation, 1);
    bool has_room = g_hash_table_size(checker->operations) < MAX_OPERATIONS;

    operation->persistent = call_table[call->note.function].rule.flags & CALL_PERSISTENT;
    g_hash_table_add(checker->operations, operation);
    list_by_handles(checker, operation, call);

    bool can_follow = has_room && (operation->keys[BY_REQUEST] || operation->keys[BY_WINDOW]);

    for (int use = 0; use < USE_COUNT; use++) {
        struct footprint *memory = operands.memory[use];

        if (!can_follow && memory->bytes) {
            if (!operation->persistent)
                check_overlap(checker, memory, use, &call->note);
            footprint__give_up(memory);
            footprint__seal(memory);
        }
        operation->buffers[use] = (struct buffer){
            .operation = operation, .use = use, .memory = memory, .bytes = operands.bytes[use]};
    }
    if (!operation->persistent)
        activate(checker, operation, &call->note);
    if (!can_follow)
        discard(checker, operation);
    else if (!call->unheld && checker->setup.host->after_post)
        checker->setup.host->after_post(checker, &operation->buffers[USE_WRITE]);
}

/*
 * A shared request tells its operation only by the variable that it was put in. If the program has
 * copied it elsewhere, any of them may be the one, so none can be held against the program longer.
 */
static void complete_shared(struct checker *checker, const struct request_note *request)
{
    const GQueue *queue = listed_under(checker, BY_VARIABLE, request->variable);
    const struct operation *latest = queue ? queue->tail->data : NULL;
    bool is_certain = latest && queue->length == 1 &&
                      latest->keys[BY_REQUEST] == request->request &&
                      !(latest->variable_owner && latest->variable_owner->gone);

    complete_listed(checker,
                    is_certain ? queue : listed_under(checker, BY_REQUEST, request->request),
                    &request->note);
}

void operations__act_on_request(struct checker *checker, const struct request_note *request)
{
    const GQueue *queue = listed_under(checker, BY_REQUEST, request->request);
    struct operation *latest = queue ? queue->tail->data : NULL;

    if (call_table[request->note.function].rule.action != ACTION_START) {
        /* There are two if another thread was given the handle before this note was sent. */
        if (mpi_process__is_shared_request(&checker->mpi, request->request))
            complete_shared(checker, request);
        else
            complete_listed(checker, queue, &request->note);
    } else if (latest && latest->persistent) {
        activate(checker, latest, &request->note);
    } else {
        checker->coverage->buffers++;
        checker->coverage->unchecked_buffers++;
    }
}

void operations__synchronize(struct checker *checker, const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;
    u64 window = mpi_process__handle(&checker->mpi, call->args[rule->position[ROLE_WIN]]);
    u64 key = rule->freed_kind ? call->freed : window | call->args[rule->position[ROLE_FILE]];
    const GQueue *queue = listed_under(checker, BY_WINDOW, key);

    for (GList *link = queue ? queue->head : NULL, *next; link; link = next) {
        struct operation *operation = link->data;

        next = link->next;
        if (!rule->position[ROLE_DEST] ||
            operation->target == (s32)call->args[rule->position[ROLE_DEST]])
            complete(checker, operation, &call->note);
    }
    windows__take_synchronization(checker, key, call);
}

void operations__end_all(struct checker *checker, const struct note *note)
{
    g_autoptr(GList) operations = g_hash_table_get_keys(checker->operations);

    windows__forget_all(checker);
    for (const GList *item = operations; item; item = item->next) {
        struct operation *operation = item->data;

        if (note)
            pending__compare(checker, &operation->buffers[USE_READ], note);
        discard(checker, operation);
    }
    if (checker->setup.host->after_last)
        checker->setup.host->after_last(checker);
}
