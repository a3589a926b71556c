/* Nodes are looked at apart, so a look counts only if all the ranks had come to rest before it. */
#include "report/analysis/hang.h"

#include "base/clock.h"
#include "waits/saved_status.h"

/* For messages in flight, and for clocks that differ. */
#define MARGIN_NS (250 * MILLISECOND_NS)

/* All that is known of a rank that had not stood still. */
static struct rank_status *status_from_open_call(const struct rank *rank, u64 rest_unix_ns)
{
    struct rank_status *status = rank_status__new();
    struct thread_call call = {.root = RANK_UNKNOWN};
    const char *name = rank->open_call.name;

    /* Until that returns, its callbacks may send. */
    if (rank->saw_finalize && capped_sum(rank->start_unix_ns, rank->wall_ns) <= rest_unix_ns) {
        name = "MPI_Finalize";
        call.kind = WAIT_FINALIZE;
        status->steady = true;
    }
    g_strlcpy(call.name, name ?: "", sizeof(call.name));
    if (name)
        g_array_append_val(status->calls, call);
    status->lacks_collectives = !status->steady;
    return status;
}

struct hang *hang__new(const struct record *record)
{
    u64 last_rest_ns = 0, first_look_ns = G_MAXUINT64;
    struct hang *hang;

    FOR_EACH (const struct rank, rank, record->ranks) {
        if (rank->stall.seen_unix_ns) {
            last_rest_ns = MAX(last_rest_ns, rank->stall.since_unix_ns);
            first_look_ns = MIN(first_look_ns, rank->stall.seen_unix_ns);
        }
    }
    if (first_look_ns == G_MAXUINT64)
        return NULL;
    hang = g_new(struct hang, 1);
    hang->statuses = rank_status__new_list();
    FOR_EACH (const struct rank, rank, record->ranks) {
        struct rank_status *status =
            rank->stall.seen_unix_ns
                ? saved_status__load(&rank->stall)
                : status_from_open_call(rank, first_look_ns - MIN(MARGIN_NS, first_look_ns));

        status->state.rank = rank->rank;
        /* One that has been stopped since before then may have its message waiting for it. */
        if (rank->stall.seen_unix_ns < capped_sum(last_rest_ns, MARGIN_NS) ||
            status->ran_ns < last_rest_ns)
            status->ran_ns = 0;
        g_ptr_array_add(hang->statuses, status);
    }
    diagnosis__init(&hang->diagnosis, hang->statuses);
    return hang;
}

void hang__free(struct hang *hang)
{
    diagnosis__clear(&hang->diagnosis);
    g_ptr_array_unref(hang->statuses);
    g_free(hang);
}
