#include "report/json_analysis.h"

#include "base/emit.h"
#include "report/analysis.h"
#include "report/efficiency.h"
#include "report/json_parts.h"
#include "report/marks.h"
#include "report/matrix.h"

/* As text, since many readers would round a number of 64 bits. */
static void write_id(GString *json, const char *key, u64 id)
{
    char text[sizeof(id) * 2 + 1];

    g_snprintf(text, sizeof(text), "%llx", id);
    emit__string(json, key, text);
}

static void write_efficiency(GString *json, struct efficiency efficiency)
{
    emit__double(json, "load_balance", efficiency.load_balance);
    emit__double(json, "communication_efficiency", efficiency.communication);
    emit__double(json, "parallel_efficiency", efficiency.parallel);
    emit__bool(json, "estimated", efficiency.estimated);
}

static void write_matrix(GString *json, const struct record *record)
{
    g_autofree struct matrix *matrix = matrix__new(record, 1);

    emit__open(json, "matrix", '{');
    emit__bool(json, "is_lower_bound", matrix->is_lower_bound);
    emit__u64(json, "messages", matrix->total.messages);
    emit__u64(json, "bytes", matrix->total.bytes);
    emit__open(json, "cells", '[');
    for (guint i = 0; i < record->ranks->len; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        FOR_EACH_ELEMENT (struct peer, peer, rank->peers) {
            emit__open(json, NULL, '[');
            emit__u64_or_null(json, NULL, rank->rank, rank->rank >= 0);
            emit__u64_or_null(json, NULL, peer->rank, peer->rank >= 0);
            emit__u64(json, NULL, peer->messages);
            emit__u64(json, NULL, peer->bytes);
            emit__close(json, ']');
        }
    }
    emit__close(json, ']');
    emit__close(json, '}');
}

static void write_comm_figures(GString *json, const struct communicator *comm)
{
    write_id(json, "id", comm->id);
    emit__u64(json, "calls", comm->calls);
    emit__u64(json, "time_ns", capped_sum(comm->time_ns, comm->request_ns));
    emit__u64(json, "request_ns", comm->request_ns);
}

static void write_comm(GString *json, const void *item)
{
    const struct comm_summary *sum = item;

    write_comm_figures(json, &sum->comm);
    emit__string(json, "name", sum->comm.name);
    emit__u64_or_null(json, "size", sum->comm.size, sum->comm.size > 0);
    emit__u64_or_null(json, "remote_size", sum->comm.remote_size, sum->comm.remote_size > 0);
    emit__u64(json, "instances", sum->comm.instances);
    emit__bool(json, "matched", sum->comm.matched);
    emit__string(json, "made_by", sum->comm.made_by);
    json_parts__place(json, sum->comm.stack);
    emit__open(json, "rank_ranges", '[');
    FOR_EACH_ELEMENT (struct rank_range, range, sum->ranks) {
        emit__open(json, NULL, '[');
        emit__u64(json, NULL, range->first);
        emit__u64(json, NULL, range->last);
        emit__close(json, ']');
    }
    emit__close(json, ']');
}

static void write_late_rank(GString *json, const void *item)
{
    const struct blame *blame = item;

    emit__s32(json, "rank", blame->rank);
    emit__u64(json, "time_ns", blame->time_ns);
}

static void write_sender(GString *json, const void *item)
{
    write_late_rank(json, item);
    emit__u64(json, "shared_ns", ((const struct blame *)item)->shared_ns);
}

static void write_list(GString *json, const char *key, const struct groups *groups,
                       void (*write_members)(GString *json, const void *item))
{
    const GPtrArray *items = groups__items(groups);

    emit__open(json, key, '[');
    for (guint i = 0; i < items->len; i++) {
        emit__open(json, NULL, '{');
        write_members(json, items->pdata[i]);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

static void write_collective(GString *json, const void *item)
{
    const struct collective_summary *summary = item;
    const struct collective *sum = &summary->sum;
    struct collective_marks marks = marks__of_collective(summary);

    emit__string(json, "call", sum->call);
    write_id(json, "communicator", summary->comm->comm.id);
    emit__u64(json, "count", sum->count);
    emit__u64(json, "time_ns", sum->time_ns);
    emit__u64_or_null(json, "wait_ns", sum->wait_ns, marks.wait != MARK_UNKNOWN);
    emit__u64_or_null(json, "transfer_ns", collective__transfer_ns(sum),
                      marks.transfer != MARK_UNKNOWN);
    emit__u64(json, "unsplit_count", sum->count - MIN(sum->split_count, sum->count));
    emit__bool(json, "one_clock", summary->comm->one_clock);
    emit__bool(json, "is_lower_bound", marks.wait == MARK_AT_LEAST || marks.wait == MARK_UNKNOWN);
    emit__bool(json, "estimated", marks.wait == MARK_ESTIMATE);
    emit__bool(json, "time_is_lower_bound", marks.time == MARK_AT_LEAST);
    emit__open(json, "late_ranks", '[');
    FOR_EACH_ELEMENT (struct blame, blame, summary->late) {
        emit__open(json, NULL, '{');
        write_late_rank(json, blame);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}

static void write_awaited(GString *json, const void *item)
{
    const struct awaited_summary *summary = item;

    emit__string(json, "call", summary->sum.call);
    json_parts__place(json, summary->sum.stack);
    emit__bool(json, "blocking", summary->sum.blocking);
    emit__u64(json, "count", summary->sum.count);
    emit__u64(json, "time_ns", summary->sum.time_ns);
    emit__u64(json, "shared_ns", summary->sum.shared_ns);
    write_list(json, "senders", summary->senders, write_sender);
}

void json_analysis__write(GString *json, const struct summary *summary)
{
    g_autoptr(analysis_t) analysis = analysis__new(summary->record);

    emit__open(json, "analysis", '{');
    write_efficiency(json, efficiency__of(summary));
    /* The rest has no time series. */
    if (summary->record->window.is_set) {
        emit__close(json, '}');
        return;
    }
    write_matrix(json, summary->record);
    write_list(json, "communicators", analysis->comms, write_comm);
    write_list(json, "collectives", analysis->collectives, write_collective);
    write_list(json, "late_ranks", analysis->late_ranks, write_late_rank);
    write_list(json, "waits", analysis->awaited, write_awaited);
    write_list(json, "late_senders", analysis->senders, write_sender);
    emit__u64(json, "unattributed_wait_ns", analysis->unattributed_wait_ns);
    emit__bool(json, "times_are_lower_bounds", analysis->is_lower_bound);
    emit__close(json, '}');
}

void json_analysis__rank(GString *json, const struct rank *rank)
{
    struct groups *senders = groups__new(sizeof(struct blame), NULL);

    emit__open(json, "communicators", '[');
    FOR_EACH_ELEMENT (struct communicator, comm, rank->communicators) {
        emit__open(json, NULL, '{');
        write_comm_figures(json, comm);
        emit__close(json, '}');
    }
    emit__close(json, ']');
    FOR_EACH_ELEMENT (struct awaited, awaited, rank->awaited)
        analysis__blame_sender(senders, awaited);
    write_list(json, "waited_for", senders, write_sender);
    groups__free(senders);
}
