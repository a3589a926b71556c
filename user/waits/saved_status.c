#include "waits/saved_status.h"

static const char *intern(const char *text)
{
    return text && *text ? g_intern_string(text) : NULL;
}

static struct stalled_comm save_comm(const struct comm_view *comm)
{
    return (struct stalled_comm){comm->members, comm->id, comm->size, intern(comm->name)};
}

static struct comm_view load_comm(const struct stalled_comm *saved)
{
    struct comm_view comm = {saved->members, saved->id, saved->size, ""};

    g_strlcpy(comm.name, saved->name ?: "", sizeof(comm.name));
    return comm;
}

static const struct stack *save_place(const struct plain_frame *place)
{
    struct frame frame = {intern(place->function), intern(place->file), place->line,
                          intern(place->module), place->offset};

    return stack__intern(&frame, frame.file || frame.module);
}

static void save_calls(const GArray *calls, GArray *saved)
{
    FOR_EACH_ELEMENT (struct thread_call, call, calls)
        g_array_append_vals(saved,
                            &(struct stalled_call){intern(call->name), save_place(&call->place),
                                                   save_comm(&call->comm), call->tid, call->kind,
                                                   call->root, call->computes, call->is_brief},
                            1);
}

static void load_calls(const GArray *saved, GArray *calls)
{
    FOR_EACH_ELEMENT (struct stalled_call, from, saved) {
        struct thread_call call = {.place =
                                       plain_frame__of(from->stack ? from->stack->frames : NULL),
                                   .comm = load_comm(&from->comm),
                                   .tid = from->tid,
                                   .kind = from->kind,
                                   .root = from->root,
                                   .computes = from->computes,
                                   .is_brief = from->is_brief};

        g_strlcpy(call.name, from->name ?: "", sizeof(call.name));
        g_array_append_val(calls, call);
    }
}

static void save_operations(const GArray *operations, GArray *saved)
{
    FOR_EACH_ELEMENT (struct operation, from, operations)
        g_array_append_vals(saved,
                            &(struct stalled_operation){save_comm(&from->comm), from->peer,
                                                        from->tag, from->internal_tag, from->tid,
                                                        from->sends, from->internal},
                            1);
}

static void load_operations(const GArray *saved, GArray *operations)
{
    FOR_EACH_ELEMENT (struct stalled_operation, from, saved)
        g_array_append_vals(operations,
                            &(struct operation){load_comm(&from->comm), from->peer, from->tag,
                                                from->internal_tag, from->tid, from->sends,
                                                from->internal},
                            1);
}

void saved_status__save(const struct rank_status *status, struct stall *stall)
{
    stall->ran = status->ran_ns != 0;
    stall->pending_is_whole = status->state.pending_is_whole;
    stall->other_threads = status->state.other_threads;
    save_calls(status->calls, stall->calls);
    save_calls(status->collectives, stall->collectives);
    save_operations(status->awaited, stall->awaited);
    save_operations(status->pending, stall->pending);
    g_array_append_vals(stall->members, status->members->data, status->members->len);
}

struct rank_status *saved_status__load(const struct stall *stall)
{
    struct rank_status *status = rank_status__new();

    status->steady = stall->calls->len > 0;
    status->ran_ns = stall->ran ? stall->ran_unix_ns ?: stall->seen_unix_ns : 0;
    status->state.pending_is_whole = stall->pending_is_whole;
    status->state.other_threads = stall->other_threads;
    load_calls(stall->calls, status->calls);
    load_calls(stall->collectives, status->collectives);
    load_operations(stall->awaited, status->awaited);
    load_operations(stall->pending, status->pending);
    g_array_append_vals(status->members, stall->members->data, stall->members->len);
    return status;
}
