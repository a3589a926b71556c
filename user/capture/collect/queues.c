/*
 * A round goes on for a fixed time, from the rank, communicator and peer where the last one
 * stopped. So a larger job is sampled less often, and costs the node no more.
 */
#include "capture/collect/queues.h"

#include "base/clock.h"
#include "mpi/ob1.h"

#define ROUND_INTERVAL_NS (200 * MILLISECOND_NS)
#define ROUND_NS (MILLISECOND_NS / 4)
#define PEERS_PER_STEP 128
#define MAX_KEPT 32

struct kept_queue {
    char comm[OPAL_NAME_BYTES];
    struct queue queue;
};

struct queue_sampler {
    struct opal *opal; /* NULL if the queues cannot be read */
    u32 comm, peer;    /* the next to read */
    bool read_any;
    u64 unexpected, posted; /* of the pass so far */
    struct queue_samples samples;
    GArray *longest; /* struct kept_queue */
};

static u64 size_of(const struct queue *queue)
{
    return MAX(queue->most_unexpected, queue->most_posted);
}

static void keep(GArray *longest, const struct kept_queue *seen)
{
    struct kept_queue *shortest = NULL;

    for (guint i = 0; i < longest->len; i++) {
        struct kept_queue *kept = &g_array_index(longest, struct kept_queue, i);
        struct queue *queue = &kept->queue;

        if (queue->peer == seen->queue.peer && !strcmp(kept->comm, seen->comm)) {
            queue->most_unexpected = MAX(queue->most_unexpected, seen->queue.most_unexpected);
            queue->most_posted = MAX(queue->most_posted, seen->queue.most_posted);
            return;
        }
        if (!shortest || size_of(queue) < size_of(&shortest->queue))
            shortest = kept;
    }
    if (longest->len < MAX_KEPT)
        g_array_append_vals(longest, seen, 1);
    else if (shortest && size_of(&shortest->queue) < size_of(&seen->queue))
        *shortest = *seen;
}

static void note(struct queue_sampler *sampler, u64 comm, struct kept_queue *seen,
                 struct queue queue)
{
    if (!*seen->comm)
        opal__comm_name(sampler->opal, comm, sampler->comm, seen->comm);
    seen->queue = queue;
    sampler->unexpected += queue.most_unexpected;
    sampler->posted += queue.most_posted;
    keep(sampler->longest, seen);
}

/* Returns whether the communicator has more peers. One that is being made or freed is left out. */
static bool read_some_peers(struct queue_sampler *sampler)
{
    struct opal *opal = sampler->opal;
    u64 comm = opal__table_item(opal, opal->comm_table, sampler->comm);
    struct ob1_peer peers[PEERS_PER_STEP];
    struct kept_queue seen = {0};
    struct ob1_comm state;

    if (!opal__peer_count(opal, comm) || !ob1__read_comm(opal, comm, &state, NULL) ||
        sampler->peer >= state.peer_count)
        return false;

    u32 count = MIN(state.peer_count - sampler->peer, PEERS_PER_STEP);

    if (!ob1__read_peers(opal, &state, sampler->peer, count, peers, NULL))
        return false;
    sampler->read_any = true;
    if (!sampler->peer && state.any_source_posted)
        note(sampler, comm, &seen, (struct queue){NULL, RANK_ANY, 0, state.any_source_posted});
    for (const struct ob1_peer *peer = peers; peer < peers + count; peer++) {
        if (peer->unexpected || peer->posted)
            note(sampler, comm, &seen,
                 (struct queue){NULL, ob1__world_rank(opal, peer), peer->unexpected, peer->posted});
    }
    sampler->peer += count;
    return sampler->peer < state.peer_count;
}

/* Returns whether it ended the pass. */
static bool step(struct queue_sampler *sampler)
{
    if (read_some_peers(sampler))
        return false;
    sampler->peer = 0;
    if (++sampler->comm < opal__table_size(sampler->opal, sampler->opal->comm_table))
        return false;
    if (sampler->read_any)
        sampler->samples = (struct queue_samples){sampler->samples.count + 1, sampler->unexpected,
                                                  sampler->posted};
    else if (!sampler->opal->ob1.comm_class && sampler->opal->layout.world_size)
        g_clear_pointer(&sampler->opal, g_free); /* another layer does its matching */
    sampler->comm = sampler->unexpected = sampler->posted = 0;
    sampler->read_any = false;
    return true;
}

static struct queue_sampler *sampler_of(struct tracee *tracee)
{
    const struct process *process = tracee->process;

    if (!tracee->subject || !tracee->inspection.discovered ||
        process->layout.family != FAMILY_OPEN_MPI || !process->start_ns || process->end_ns)
        return NULL;
    if (!tracee->queues) {
        tracee->queues = g_new0(struct queue_sampler, 1);
        tracee->queues->opal = opal__new(tracee->space, NULL);
        tracee->queues->longest = g_array_new(FALSE, FALSE, sizeof(struct kept_queue));
    }
    return tracee->queues->opal ? tracee->queues : NULL;
}

void queues__tick(struct session *session, u64 now_ns)
{
    static u64 round_ns;
    static guint turn; /* the tracee whose queues are sampled next */

    if (now_ns < round_ns + ROUND_INTERVAL_NS)
        return;
    round_ns = now_ns;

    u64 end_ns = clock__now_ns() + ROUND_NS;

    for (guint left = session->tracees->len; left && clock__now_ns() < end_ns; left--) {
        struct queue_sampler *sampler =
            sampler_of(session->tracees->pdata[turn++ % session->tracees->len]);

        while (sampler && !step(sampler) && clock__now_ns() < end_ns)
            continue;
    }
}

void queues__harvest(const struct tracee *tracee, struct rank *rank)
{
    const struct queue_sampler *sampler = tracee->queues;

    if (!sampler)
        return;
    rank->queue_samples = sampler->samples;
    for (guint i = 0; i < sampler->longest->len; i++) {
        struct kept_queue kept = g_array_index(sampler->longest, struct kept_queue, i);

        kept.queue.comm = g_intern_string(kept.comm);
        g_array_append_val(rank->queues, kept.queue);
    }
}

void queues__forget(struct tracee *tracee)
{
    if (!tracee->queues)
        return;
    g_free(tracee->queues->opal);
    g_array_unref(tracee->queues->longest);
    g_clear_pointer(&tracee->queues, g_free);
}
