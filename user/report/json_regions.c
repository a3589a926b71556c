#include "report/json_regions.h"

#include "base/emit.h"
#include "report/json_parts.h"
#include "report/marks.h"
#include "report/rates.h"

static void open_named(GString *json, const char *name)
{
    emit__key(json, name ? name : "");
    emit__open(json, NULL, '{');
}

static void write_counter(GString *json, const struct counter *counter, const struct region *region)
{
    struct counter_marks marks = marks__of_counter(counter, region && region->partial);
    bool known = marks.total != MARK_UNKNOWN;

    open_named(json, counter->name);
    emit__u64_or_null(json, "total", counter->total, known);
    emit__u64_or_null(json, "in_mpi", counter->in_mpi, known);
    emit__bool(json, "total_is_lower_bound", marks.total == MARK_AT_LEAST);
    emit__bool(json, "in_mpi_is_lower_bound", marks.in_mpi == MARK_AT_LEAST);
    emit__bool(json, "scaled", counter->scaled);
    if (known)
        emit__double(json, "counted_share", counter->scaled ? counter->counted_share : 1);
    else
        emit__null(json, "counted_share");
    emit__string(json, "unavailable", counter->unavailable);
    if (!region) {
        emit__open(json, "calls", '{');
        FOR_EACH_ELEMENT (struct counter_share, share, counter->calls) {
            emit__key(json, share->call ? share->call : "");
            emit__u64(json, NULL, share->value);
        }
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

/* The region is NULL for those of a whole rank. */
static void write_counters(GString *json, const GArray *counters, u64 wall_ns,
                           const struct region *region)
{
    emit__open(json, "counters", '{');
    FOR_EACH_ELEMENT (struct counter, counter, counters)
        write_counter(json, counter, region);
    emit__close(json, '}');
    if (!counters->len)
        return;
    emit__open(json, "rates", '{');
    for (enum rate_kind kind = 0; kind < RATE_KIND_COUNT; kind++) {
        struct rate rate = rates__find(kind, counters, wall_ns);

        if (!rate.wanted)
            continue;
        open_named(json, rate.key);
        emit__double(json, "value", rate.value);
        emit__bool(json, "scaled", rate.scaled);
        emit__bool(json, "estimated", rate.estimated);
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

static void write_region(GString *json, const struct region *region)
{
    open_named(json, region->path);
    emit__u64(json, "entries", region->entries);
    emit__u64(json, "wall_ns", region->wall_ns);
    emit__u64(json, "mpi_ns", region->mpi_ns);
    emit__u64(json, "user_ns", region->user_ns);
    emit__u64(json, "system_ns", region->system_ns);
    emit__u64(json, "depth", region->depth);
    emit__bool(json, "unclosed", region->unclosed);
    emit__bool(json, "partial", region->partial);
    emit__bool(json, "mpi_is_lower_bound", region->partial || region->calls_partial);
    json_parts__calls(json, region->calls);
    write_counters(json, region->counters, region->wall_ns, region);
    emit__close(json, '}');
}

static void write_tag(GString *json, const struct tag *tag)
{
    open_named(json, tag->name);
    emit__u64(json, "count", tag->count);
    emit__u64(json, "first_ns", tag->first_ns);
    emit__u64(json, "last_ns", tag->last_ns);
    emit__bool(json, "partial", tag->partial);
    emit__close(json, '}');
}

void json_regions__rank(GString *json, const struct rank *rank)
{
    emit__open(json, "regions", '{');
    FOR_EACH_ELEMENT (struct region, region, rank->regions)
        write_region(json, region);
    emit__close(json, '}');
    emit__open(json, "tags", '{');
    FOR_EACH_ELEMENT (struct tag, tag, rank->tags)
        write_tag(json, tag);
    emit__close(json, '}');
    write_counters(json, rank->counters, rank->wall_ns, NULL);
}
