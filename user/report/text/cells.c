#include "report/text/cells.h"

#include "base/clock.h"

struct cell cells__time_or_none(enum mark mark, u64 ns)
{
    return ns || mark == MARK_UNKNOWN ? cell__time(mark, ns) : CELL_NONE;
}

static struct cell bytes_or_none(enum mark mark, u64 bytes)
{
    return bytes || mark == MARK_UNKNOWN ? cell__bytes(mark, bytes) : CELL_NONE;
}

struct call_cells cells__of_call(const struct call_summary *call, const struct summary *summary)
{
    const struct figures *figures = &call->figures;
    const struct spread *time_ns = &call->time_ns;
    struct call_marks marks = marks__of_call(figures);
    u64 mean_ns = spread__mean(time_ns), mean_error_ns = figures->sampled_error_ns / time_ns->ranks;
    struct call_cells cells = {
        .share = cell__share(marks.time, summary__share(summary, time_ns->total)),
        .calls = cell__count(marks.count, figures->count),
        .min = cell__time(marks.time, time_ns->min),
        .mean = cell__time(marks.time, mean_ns),
        .max = cell__time(marks.time, time_ns->max),
        .sent = bytes_or_none(marks.sent, figures->bytes_sent),
        .received = bytes_or_none(marks.received, figures->bytes_received),
    };

    if (call_summary__is_outside_wall_time(call))
        cells.share = CELL_NONE;
    if (marks.time == MARK_ESTIMATE)
        cells.mean = cell__estimated_time(mean_ns, mean_error_ns);
    return cells;
}

char *cells__latency_note(const struct figures *figures, const u64 latency_ns[HISTOGRAM_BUCKETS])
{
    u64 timed = 0;

    if (!figures__is_partly_timed(figures))
        return NULL;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        timed = capped_sum(timed, latency_ns[i]);
    return g_strdup_printf("only %s of %s calls were timed, including all long ones",
                           units__count(timed).text, units__count(figures->count).text);
}

static struct cell blamed(const struct blame *blame, const char *where, enum mark mark)
{
    struct cell cell = {.value = (double)blame->time_ns};

    g_snprintf(cell.text, sizeof(cell.text), "rank %d%s, %s%s", blame->rank, where,
               mark__sign(mark), units__time(blame->time_ns).text);
    return cell;
}

struct collective_cells cells__of_collective(const struct collective_summary *collective)
{
    const struct collective *sum = &collective->sum;
    struct collective_marks marks = marks__of_collective(collective);
    struct collective_cells cells = {
        .time = cells__time_or_none(marks.time, sum->time_ns),
        .wait = cell__time(marks.wait, sum->wait_ns),
        .transfer = cells__time_or_none(marks.transfer, collective__transfer_ns(sum)),
        .latest = marks.wait == MARK_UNKNOWN ? CELL_UNKNOWN : CELL_NONE,
    };

    if (marks.wait != MARK_UNKNOWN && collective->late->len)
        cells.latest = blamed(&g_array_index(collective->late, struct blame, 0),
                              collective->comm->one_clock ? "" : " on its node", marks.wait);
    return cells;
}

struct awaited_cells cells__of_awaited(const struct awaited_summary *awaited)
{
    const struct awaited *sum = &awaited->sum;
    enum mark mark = awaited->marks.time;
    const GPtrArray *senders = groups__items(awaited->senders);
    const struct blame *latest = senders->len ? senders->pdata[0] : NULL;
    struct awaited_cells cells = {
        .count = cell__count(awaited->marks.count, sum->count),
        .alone = cells__time_or_none(mark, sum->time_ns),
        .shared = cells__time_or_none(MARK_ESTIMATE, sum->shared_ns),
        .latest = sum->receives ? CELL_UNKNOWN : CELL_NONE,
    };

    /* Any one of the operations may have caused all of a shared wait. */
    if (latest && latest->time_ns)
        cells.latest = blamed(latest, "", mark);
    return cells;
}

char *cells__unattributed_note(const struct analysis *analysis)
{
    if (!groups__items(analysis->awaited)->len || analysis->unattributed_wait_ns < MILLISECOND_NS)
        return NULL;
    return g_strdup_printf("%s of waits and tests completed no request that was seen",
                           units__time(analysis->unattributed_wait_ns).text);
}
