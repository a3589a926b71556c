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
        g_strlcpy(cells.mean.text, units__estimated_time(mean_ns, mean_error_ns).text,
                  sizeof(cells.mean.text));
    return cells;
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
    enum mark mark = mark__at_least_if(awaited->is_lower_bound);
    const GPtrArray *senders = groups__items(awaited->senders);
    const struct blame *latest = senders->len ? senders->pdata[0] : NULL;
    struct awaited_cells cells = {
        .count = cell__count(mark, sum->count),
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
