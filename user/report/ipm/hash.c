#include "report/ipm/hash.h"

#include <math.h>
#include <string.h>

/* Hands out a function's calls, so that the rows add up to it whatever the rounding. */
struct sharing {
    GArray *rows;
    const struct call *call;
    guint region;
    u64 calls_given;
};

static void add_row(struct sharing *sharing, s32 peer, u64 count, u64 bytes)
{
    const struct figures *figures = &sharing->call->figures;
    struct ipm_hash_row row = {
        .call = sharing->call->name,
        .region = sharing->region,
        .peer = peer,
        .bytes = bytes,
        .count = MIN(count, figures->count - sharing->calls_given),
        .min_ns = figures->min_ns,
        .max_ns = figures->max_ns,
    };

    if (!row.count)
        return;
    row.time_ns = (double)figures__total_ns(figures) * (double)row.count / (double)figures->count;
    sharing->calls_given += row.count;
    g_array_append_val(sharing->rows, row);
}

static u64 rounded(double value)
{
    return value < (double)G_MAXINT64 ? (u64)llround(value) : G_MAXINT64;
}

static void share_among_peers(struct sharing *sharing, const GArray *peers)
{
    const struct figures *figures = &sharing->call->figures;
    double messages = 0, bytes = 0, messages_so_far = 0, bytes_due = 0;

    FOR_EACH_ELEMENT (struct peer, peer, peers) {
        messages += (double)peer->messages;
        bytes += (double)peer->bytes;
    }
    FOR_EACH_ELEMENT (struct peer, peer, peers) {
        messages_so_far += (double)peer->messages;
        bytes_due += (double)figures->bytes_sent * (double)peer->bytes / MAX(bytes, 1);

        /* Calls beyond the rank's messages went to MPI_PROC_NULL. */
        u64 due =
            rounded(MIN((double)figures->count, messages) * messages_so_far / MAX(messages, 1));
        u64 count = due - MIN(sharing->calls_given, due);

        if (count) {
            add_row(sharing, peer->rank, count, rounded(bytes_due / (double)count));
            bytes_due = 0;
        }
    }
}

static void share_among_sizes(struct sharing *sharing, s32 peer)
{
    const struct histogram *sizes = sharing->call->message_bytes;
    const struct figures *figures = &sharing->call->figures;

    if (!sizes) {
        add_row(sharing, peer, figures->count, ipm_hash__bytes(figures) / figures->count);
        return;
    }
    if (sizes->length == 1 && sizes->counts[0]) {
        add_row(sharing, peer, sizes->counts[0], ipm_hash__bytes(figures) / sizes->counts[0]);
        return;
    }
    for (unsigned i = sizes->length; i-- > 0;)
        if (sizes->first + i > 0)
            add_row(sharing, peer, sizes->counts[i], histogram__bucket_start(sizes->first + i));
}

static bool sends_messages(const struct call *call)
{
    return (strstr(call->name, "send") || strstr(call->name, "Send")) &&
           !strstr(call->name, "_init");
}

void ipm_hash__add_region(GArray *rows, const struct rank *rank, const struct region *region,
                          guint position)
{
    FOR_EACH_ELEMENT (struct call, call, region->calls) {
        struct sharing sharing = {rows, call, position, 0};
        bool has_peer =
            g_strcmp0(call->class_name, "p2p") == 0 || g_strcmp0(call->class_name, "wait") == 0;
        s32 peer = has_peer ? RANK_UNKNOWN : 0;

        if (!call->name || !call->figures.count)
            continue;
        if (has_peer && sends_messages(call))
            share_among_peers(&sharing, rank->peers);
        else
            share_among_sizes(&sharing, peer);
        add_row(&sharing, peer, call->figures.count, 0);
    }
}
