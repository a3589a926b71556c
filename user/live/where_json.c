#include "base/emit.h"
#include "live/where.h"

G_STATIC_ASSERT(RANK_ANY == TAG_ANY);

static void emit_rank_or_tag(GString *json, const char *key, s32 value)
{
    if (value == RANK_ANY)
        emit__string(json, key, "any");
    else
        emit__u64_or_null(json, key, value, value >= 0);
}

static void emit_ranges(GString *json, const char *key, const GArray *ranges)
{
    emit__open(json, key, '[');
    FOR_EACH_ELEMENT (struct rank_range, range, ranges)
        for (u32 rank = range->first; rank <= range->last; rank++)
            emit__u64(json, NULL, rank);
    emit__close(json, ']');
}

static void emit_comm(GString *json, const struct comm_view *comm)
{
    if (!comm->size) {
        emit__null(json, "communicator");
        return;
    }
    emit__open(json, "communicator", '{');
    emit__string(json, "name", *comm->name ? comm->name : NULL);
    emit__u64(json, "size", comm->size);
    emit__close(json, '}');
}

static void emit_call(GString *json, const struct sighting *rank, const struct sighted_call *call)
{
    emit__open(json, NULL, '{');
    emit__string(json, "name", call->name);
    emit__u64(json, "thread", call->tid);
    emit__string(json, "file", *call->file ? call->file : NULL);
    emit__u64_or_null(json, "line", call->line, call->line);
    emit__string(json, "function", *call->function ? call->function : NULL);
    emit__u64(json, "elapsed_ns", call->elapsed_ns);
    emit__bool(json, "elapsed_is_lower_bound", call->at_least && call->probed && rank->steady);
    emit__bool(json, "elapsed_is_estimate", call->at_least && !(call->probed && rank->steady));
    emit_comm(json, &call->comm);
    emit__open(json, "awaits", '[');
    FOR_EACH_ELEMENT (struct operation, operation, rank->awaited) {
        if (operation->tid != call->tid)
            continue;
        emit__open(json, NULL, '{');
        emit__string(json, "operation",
                     operation->sends                                          ? "send"
                     : operation->comm.size || operation->peer != RANK_UNKNOWN ? "receive"
                                                                               : NULL);
        emit_rank_or_tag(json, "peer", operation->peer);
        emit_rank_or_tag(json, "tag", operation->tag);
        emit_comm(json, &operation->comm);
        emit__close(json, '}');
    }
    emit__close(json, ']');
    emit__close(json, '}');
}

static void emit_diagnosis(GString *json, const struct diagnosis *diagnosis)
{
    emit__bool(json, "deadlock", diagnosis->is_deadlock);
    emit_ranges(json, "waiting_on_each_other", diagnosis->stuck);
    emit__open(json, "cycle", '[');
    FOR_EACH_ELEMENT (s32, rank, diagnosis->cycle)
        emit__s32(json, NULL, *rank);
    emit__close(json, ']');
    emit__open(json, "collectives", '[');
    FOR_EACH_ELEMENT (struct absence, absence, diagnosis->absences) {
        emit__open(json, NULL, '{');
        emit__string(json, "name", absence->call->name);
        emit_comm(json, &absence->call->comm);
        emit_ranges(json, "present", absence->present);
        emit_ranges(json, "missing", absence->missing);
        emit__u64(json, "unseen", absence->unseen);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

void where__write_json(GString *json, const GPtrArray *ranks, const struct diagnosis *diagnosis)
{
    const struct sighting *first = ranks->pdata[0];

    emit__open(json, NULL, '{');
    emit__string(json, "id", first->job_id);
    emit__string(json, "user", first->user);
    emit__string(json, "command", first->command);
    emit__u64_or_null(json, "size", first->state.size, first->state.size > 0);
    emit_diagnosis(json, diagnosis);
    emit__open(json, "ranks", '[');
    for (guint i = 0; i < ranks->len; i++) {
        const struct sighting *rank = ranks->pdata[i];

        emit__open(json, NULL, '{');
        emit_rank_or_tag(json, "rank", rank->state.rank);
        emit__u64(json, "pid", rank->state.pid);
        emit__bool(json, "making_calls", rank->active);
        emit__open(json, "calls", '[');
        FOR_EACH_ELEMENT (struct sighted_call, call, rank->calls)
            emit_call(json, rank, call);
        emit__close(json, ']');
        emit__close(json, '}');
    }
    emit__close(json, ']');
    emit__close(json, '}');
}
