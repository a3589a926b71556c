#include "record/series.h"

#include <math.h>

#include "base/loops.h"

struct class_time series__class_time(const struct series *series, const char *class_name,
                                     guint epoch)
{
    struct class_time sum = {0};

    FOR_EACH_ELEMENT (const struct call_series, call, series->calls) {
        if (call->class_name != class_name)
            continue;
        sum.time_ns += series__at(call->time_ns, epoch) + series__at(call->sampled_ns, epoch);
        sum.estimated |= series__at(call->sampled_ns, epoch) || series__at(call->partial, epoch);
    }
    return sum;
}

u64 series__io_ns(const struct series *series, guint epoch)
{
    u64 ns = series__class_time(series, g_intern_static_string("io"), epoch).time_ns;

    return ns - MIN(series__at(series->file_wait_ns, epoch), ns);
}

void series__add(GArray *column, guint epoch, u64 amount)
{
    if (!amount)
        return;
    if (epoch >= column->len)
        g_array_set_size(column, epoch + 1);
    g_array_index(column, u64, epoch) += amount;
}

// clang-format off
#define SUM(member) {offsetof(struct call_series, member), offsetof(struct figures, member)}
// clang-format on

static const struct {
    size_t in_series, in_figures;
} sums[CALL_SUM_COUNT] = {
    SUM(count),      SUM(time_ns),        SUM(untimed),         SUM(unsized),
    SUM(bytes_sent), SUM(bytes_received), SUM(hidden_receives), SUM(hidden_capacity_bytes),
    SUM(sampled_ns),
};

GArray *call_series__sum(const struct call_series *call, unsigned sum)
{
    return G_STRUCT_MEMBER(GArray *, call, sums[sum].in_series);
}

u64 *figures__sum(const struct figures *figures, unsigned sum)
{
    return G_STRUCT_MEMBER_P(figures, sums[sum].in_figures);
}

u64 series__total(const GArray *column, guint first, guint end)
{
    u64 total = 0;

    for (guint epoch = first; epoch < MIN(end, column->len); epoch++) {
        if (__builtin_add_overflow(total, series__at(column, epoch), &total))
            return G_MAXUINT64;
    }
    return total;
}

u64 series__total_error(const GArray *column, guint first, guint end)
{
    double error = 0;

    for (guint epoch = first; epoch < MIN(end, column->len); epoch++)
        error = hypot(error, (double)series__at(column, epoch));
    return (u64)MIN(ceil(error), (double)G_MAXINT64);
}

void call_series__figures(const struct call_series *call, guint first, guint end,
                          struct figures *figures)
{
    *figures = (struct figures){
        .partial = series__total(call->partial, first, end) > 0,
        .sampled_error_ns = series__total_error(call->sampled_error_ns, first, end),
    };
    for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
        *figures__sum(figures, sum) = series__total(call_series__sum(call, sum), first, end);
}

bool figures__any(const struct figures *figures)
{
    bool any = figures->partial;

    for (unsigned sum = 0; sum < CALL_SUM_COUNT; sum++)
        any |= *figures__sum(figures, sum) != 0;
    return any;
}
