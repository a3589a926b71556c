#include "base/json_writer.h"
#include "report/analysis/marks.h"
#include "report/analysis/rates.h"
#include "report/json/members.h"

static void write_counter(GString *json, const struct counter *counter, const struct region *region)
{
    struct counter_marks marks = marks__of_counter(counter, region && region->partial);
    bool known = marks.total != MARK_UNKNOWN, is_split = marks.in_mpi != MARK_UNKNOWN;
    double counted_share = counter->scaled ? counter->counted_share : 1;

    json__open_named(json, counter->name);
    json__u64_or_null(json, "total", counter->total, known);
    json__u64_or_null(json, "in_mpi", counter->in_mpi, is_split);
    json__bool(json, "total_is_lower_bound", marks.total == MARK_AT_LEAST);
    json__bool(json, "in_mpi_is_lower_bound", marks.in_mpi == MARK_AT_LEAST);
    json__bool(json, "scaled", counter->scaled);
    json__double(json, "counted_share", known ? counted_share : NAN);
    json__string(json, "unavailable", counter->unavailable);
    if (!region && json__open_or_null(json, "calls", is_split)) {
        FOR_EACH_ELEMENT (struct counter_share, share, counter->calls) {
            json__key(json, share->call);
            json__u64(json, NULL, share->value);
        }
        json__close(json, '}');
    }
    json__close(json, '}');
}

/* The region is NULL for those of a whole rank. */
static void write_counters(GString *json, const GArray *counters, u64 wall_ns,
                           const struct region *region)
{
    json__open(json, "counters", '{');
    FOR_EACH_ELEMENT (struct counter, counter, counters)
        write_counter(json, counter, region);
    json__close(json, '}');
    if (!counters->len)
        return;
    json__open(json, "rates", '{');
    for (enum rate_kind kind = 0; kind < RATE_KIND_COUNT; kind++) {
        struct rate rate = rates__find(kind, counters, wall_ns);

        if (!rate.wanted)
            continue;
        json__open_named(json, rate.key);
        json__double(json, "value", rate.value);
        json__bool(json, "scaled", rate.scaled);
        json__bool(json, "estimated", rate.estimated);
        json__close(json, '}');
    }
    json__close(json, '}');
}

static void write_region(GString *json, const struct region *region)
{
    json__open_named(json, region->path);
    json__u64(json, "entries", region->entries);
    json__u64(json, "wall_ns", region->wall_ns);
    json__u64(json, "mpi_ns", region->mpi_ns);
    json__u64(json, "user_ns", region->user_ns);
    json__u64(json, "system_ns", region->system_ns);
    json__u64(json, "depth", region->depth);
    json__bool(json, "unclosed", region->unclosed);
    json__bool(json, "partial", region->partial);
    json__bool(json, "mpi_is_lower_bound", region->partial || region->calls_partial);
    json__bool(json, "mpi_estimated", region->mpi_estimated);
    json__u64(json, "mpi_error_ns", region__mpi_error_ns(region));
    json_parts__calls(json, region->calls);
    write_counters(json, region->counters, region->wall_ns, region);
    json__close(json, '}');
}

static void write_tag(GString *json, const struct tag *tag)
{
    json__open_named(json, tag->name);
    json__u64(json, "count", tag->count);
    json__u64(json, "first_ns", tag->first_ns);
    json__u64(json, "last_ns", tag->last_ns);
    json__bool(json, "partial", tag->partial);
    json__close(json, '}');
}

void json_regions__rank(GString *json, const struct rank *rank)
{
    json__open(json, "regions", '{');
    FOR_EACH_ELEMENT (struct region, region, rank->regions)
        write_region(json, region);
    json__close(json, '}');
    json__open(json, "tags", '{');
    FOR_EACH_ELEMENT (struct tag, tag, rank->tags)
        write_tag(json, tag);
    json__close(json, '}');
    write_counters(json, rank->counters, rank->wall_ns, NULL);
}
