#include "report/json_advice.h"

#include <math.h>

#include "base/emit.h"
#include "report/advice.h"
#include "report/json_parts.h"

static void write_advice(GString *json, const struct summary *summary, const struct advice *advice)
{
    emit__open(json, NULL, '{');
    emit__string(json, "rule", advice->rule);
    emit__string(json, "title", advice->title);
    if (isfinite(advice->stake_ns))
        emit__u64(json, "time_at_stake_ns", advice__stake_per_rank_ns(advice, summary));
    else
        emit__null(json, "time_at_stake_ns");
    emit__double(json, "share", summary__share(summary, advice->stake_ns));
    emit__bool(json, "estimated", advice->estimated);
    emit__open(json, "evidence", '[');
    for (guint i = 0; i < advice->evidence->len; i++)
        emit__string(json, NULL, advice->evidence->pdata[i]);
    emit__close(json, ']');
    emit__string(json, "call", advice->call);
    json_parts__place(json, advice->stack);
    json_parts__ranks(json, "ranks", advice->ranks);
    emit__string(json, "remedy", advice->remedy);
    emit__close(json, '}');
}

void json_advice__write(GString *json, const struct summary *summary)
{
    g_autoptr(GPtrArray) list = advice__new(summary);

    emit__open(json, "advice", '[');
    for (guint i = 0; i < list->len; i++)
        write_advice(json, summary, list->pdata[i]);
    emit__close(json, ']');
}
