#include "report/analysis/analysis.h"
#include "base/json_writer.h"
#include "report/analysis/efficiency.h"
#include "report/analysis/marks.h"
#include "report/analysis/matrix.h"
#include "report/json/members.h"

/* As text, since many readers would round a number of 64 bits. */
static void write_id(GString *json, const char *key, u64 id)
{
    char text[sizeof(id) * 2 + 1];

    g_snprintf(text, sizeof(text), "%llx", id);
    json__string(json, key, text);
}

static void write_efficiency(GString *json, struct efficiency efficiency)
{
    json__double(json, "load_balance", efficiency.load_balance);
    json__double(json, "communication_efficiency", efficiency.communication);
    json__double(json, "parallel_efficiency", efficiency.parallel);
    json__bool(json, "estimated", efficiency.estimated);
}

static void write_matrix(GString *json, const struct record *record)
{
    g_autofree struct matrix *matrix = matrix__new(record, 1);

    json__open(json, "matrix", '{');
    json__bool(json, "is_lower_bound", matrix->is_lower_bound);
    json__u64(json, "messages", matrix->total.messages);
    json__u64(json, "bytes", matrix->total.bytes);
    json__open(json, "cells", '[');
    FOR_EACH (const struct rank, rank, record->ranks) {
        FOR_EACH_ELEMENT (struct peer, peer, rank->peers) {
            json__open(json, NULL, '[');
            json__u64_or_null(json, NULL, rank->rank, rank->rank >= 0);
            json__u64_or_null(json, NULL, peer->rank, peer->rank >= 0);
            json__u64(json, NULL, peer->messages);
            json__u64(json, NULL, peer->bytes);
            json__close(json, ']');
        }
    }
    json__close(json, ']');
    json__close(json, '}');
}

static void write_comm_figures(GString *json, const struct communicator *comm)
{
    write_id(json, "id", comm->id);
    json__u64(json, "calls", comm->calls);
    json__u64(json, "time_ns", capped_sum(comm->time_ns, comm->request_ns));
    json__u64(json, "request_ns", comm->request_ns);
}

static void write_comm(GString *json, const void *item)
{
    const struct comm_summary *sum = item;

    write_comm_figures(json, &sum->comm);
    json__string(json, "name", sum->comm.name);
    json__u64_or_null(json, "size", sum->comm.size, sum->comm.size > 0);
    json__u64_or_null(json, "remote_size", sum->comm.remote_size, sum->comm.remote_size > 0);
    json__u64(json, "instances", sum->comm.instances);
    json__bool(json, "matched", sum->comm.matched);
    json__string(json, "made_by", sum->comm.made_by);
    json_parts__place(json, sum->comm.stack);
    json__open(json, "rank_ranges", '[');
    FOR_EACH_ELEMENT (struct rank_range, range, sum->ranks) {
        json__open(json, NULL, '[');
        json__u64(json, NULL, range->first);
        json__u64(json, NULL, range->last);
        json__close(json, ']');
    }
    json__close(json, ']');
}

static void write_late_rank(GString *json, const void *item)
{
    const struct blame *blame = item;

    json__s32(json, "rank", blame->rank);
    json__u64(json, "time_ns", blame->time_ns);
}

static void write_sender(GString *json, const void *item)
{
    write_late_rank(json, item);
    json__u64(json, "shared_ns", ((const struct blame *)item)->shared_ns);
}

static void write_list(GString *json, const char *key, const struct groups *groups,
                       void (*write_members)(GString *json, const void *item))
{
    const GPtrArray *items = groups__items(groups);

    json__open(json, key, '[');
    for (guint i = 0; i < items->len; i++) {
        json__open(json, NULL, '{');
        write_members(json, items->pdata[i]);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_collective(GString *json, const void *item)
{
    const struct collective_summary *summary = item;
    const struct collective *sum = &summary->sum;
    struct collective_marks marks = marks__of_collective(summary);

    json__string(json, "call", sum->call);
    write_id(json, "communicator", summary->comm->comm.id);
    json__u64(json, "count", sum->count);
    json__u64(json, "time_ns", sum->time_ns);
    json__u64_or_null(json, "wait_ns", sum->wait_ns, marks.wait != MARK_UNKNOWN);
    json__u64_or_null(json, "transfer_ns", collective__transfer_ns(sum),
                      marks.transfer != MARK_UNKNOWN);
    json__u64(json, "unsplit_count", sum->count - MIN(sum->split_count, sum->count));
    json__bool(json, "one_clock", summary->comm->one_clock);
    json__bool(json, "is_lower_bound", marks.wait == MARK_AT_LEAST || marks.wait == MARK_UNKNOWN);
    json__bool(json, "estimated", marks.wait == MARK_ESTIMATE);
    json__bool(json, "time_is_lower_bound", marks.time == MARK_AT_LEAST);
    json__bool(json, "time_is_estimate", marks.time == MARK_ESTIMATE);
    json__open(json, "late_ranks", '[');
    FOR_EACH_ELEMENT (struct blame, blame, summary->late) {
        json__open(json, NULL, '{');
        write_late_rank(json, blame);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_awaited(GString *json, const void *item)
{
    const struct awaited_summary *summary = item;

    json__string(json, "call", summary->sum.call);
    json_parts__place(json, summary->sum.stack);
    json__bool(json, "blocking", summary->sum.blocking);
    json__u64(json, "count", summary->sum.count);
    json__u64(json, "time_ns", summary->sum.time_ns);
    json__u64(json, "shared_ns", summary->sum.shared_ns);
    write_list(json, "senders", summary->senders, write_sender);
}

void json_analysis__write(GString *json, const struct summary *summary)
{
    g_autoptr(analysis_t) analysis = analysis__new(summary->record);

    json__open(json, "analysis", '{');
    write_efficiency(json, efficiency__of(summary));
    /* The rest has no time series. */
    if (summary->record->window.is_set) {
        json__close(json, '}');
        return;
    }
    write_matrix(json, summary->record);
    write_list(json, "communicators", analysis->comms, write_comm);
    write_list(json, "collectives", analysis->collectives, write_collective);
    write_list(json, "late_ranks", analysis->late_ranks, write_late_rank);
    write_list(json, "waits", analysis->awaited, write_awaited);
    write_list(json, "late_senders", analysis->senders, write_sender);
    json__u64(json, "unattributed_wait_ns", analysis->unattributed_wait_ns);
    json__bool(json, "times_are_lower_bounds", analysis->marks.time == MARK_AT_LEAST);
    json__bool(json, "times_are_estimates", analysis->marks.time == MARK_ESTIMATE);
    json__close(json, '}');
}

void json_analysis__rank(GString *json, const struct rank *rank)
{
    g_autoptr(groups_t) senders = groups__new(sizeof(struct blame));

    json__open(json, "communicators", '[');
    FOR_EACH_ELEMENT (struct communicator, comm, rank->communicators) {
        json__open(json, NULL, '{');
        write_comm_figures(json, comm);
        json__close(json, '}');
    }
    json__close(json, ']');
    FOR_EACH_ELEMENT (struct awaited, awaited, rank->awaited)
        analysis__blame_sender(senders, awaited);
    write_list(json, "waited_for", senders, write_sender);
}
