#include "record/series.h"

struct class_time series__class_time(const struct series *series, const char *class_name,
                                     guint epoch)
{
    struct class_time sum = {0};

    for (guint i = 0; i < series->calls->len; i++) {
        const struct call_series *call = &g_array_index(series->calls, struct call_series, i);

        if (call->class_name != class_name)
            continue;
        sum.time_ns += series__at(call->time_ns, epoch) + series__at(call->sampled_ns, epoch);
        sum.estimated |= series__at(call->sampled_ns, epoch) || series__at(call->partial, epoch);
    }
    return sum;
}
