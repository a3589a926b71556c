#include "report/ipm/view.h"

#include "base/clock.h"

#define SUBTRACT(whole, part, member) ((whole)->member -= MIN((whole)->member, (part)->member))

GPtrArray *ipm_view__region_names(const struct record *record)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *names = g_ptr_array_new();

    g_ptr_array_add(names, IPM_NO_REGION);
    FOR_EACH (struct rank, rank, record->ranks) {
        FOR_EACH_ELEMENT (struct region, region, rank->regions)
            if (!region->depth && region->name && g_hash_table_add(seen, (gpointer)region->name))
                g_ptr_array_add(names, (gpointer)region->name);
    }
    return names;
}

static struct region whole_run(const struct rank *rank)
{
    return (struct region){
        .entries = 1,
        .wall_ns = rank__own_ns(rank),
        .mpi_ns = rank__mpi_ns(rank),
        .user_ns = rank->resources.user_ns,
        .system_ns = rank->resources.system_ns,
        .calls_partial = rank__misses_calls(rank),
        .mpi_estimated = rank__is_estimated(rank),
        .calls = rank->calls,
        .counters = rank->counters,
    };
}

/* MPI_Init and MPI_Finalize lie outside the measured time, so they count with none of it. */
static GArray *copy_calls(const GArray *calls)
{
    GArray *copy = g_array_new(FALSE, FALSE, sizeof(struct call));

    if (calls)
        g_array_append_vals(copy, calls->data, calls->len);
    FOR_EACH_ELEMENT (struct call, call, copy)
        if (g_strcmp0(call->class_name, "init") == 0)
            call->figures = (struct figures){.count = call->figures.count};
    return copy;
}

static struct region copy_region(struct region region)
{
    region.calls = copy_calls(region.calls);
    region.counters = region.counters ? g_array_copy(region.counters)
                                      : g_array_new(FALSE, FALSE, sizeof(struct counter));
    return region;
}

static void subtract_calls(GArray *calls, const GArray *parts)
{
    FOR_EACH_ELEMENT (struct call, part, parts) {
        FOR_EACH_ELEMENT (struct call, call, calls) {
            if (call->name != part->name)
                continue;
            SUBTRACT(&call->figures, &part->figures, count);
            SUBTRACT(&call->figures, &part->figures, time_ns);
            SUBTRACT(&call->figures, &part->figures, sampled_ns);
            SUBTRACT(&call->figures, &part->figures, bytes_sent);
            SUBTRACT(&call->figures, &part->figures, bytes_received);
            call->message_bytes = NULL;
        }
    }
}

static void subtract(struct region *rest, const struct region *region)
{
    /* Regions that overlap in several threads, or span MPI_Init, can outlast the rank's time. */
    rest->partial |= region->wall_ns > rest->wall_ns;
    SUBTRACT(rest, region, wall_ns);
    SUBTRACT(rest, region, mpi_ns);
    SUBTRACT(rest, region, user_ns);
    SUBTRACT(rest, region, system_ns);
    rest->partial |= region->partial;
    subtract_calls(rest->calls, region->calls);
    FOR_EACH_ELEMENT (struct counter, part, region->counters) {
        FOR_EACH_ELEMENT (struct counter, counter, rest->counters) {
            if (counter->name != part->name)
                continue;
            SUBTRACT(counter, part, total);
            /* What the region lacks would count as outside it. */
            if (part->unavailable || (part->lost_readings && !counter->lost_readings))
                counter->unavailable = "a region's share is unknown";
        }
    }
}

struct region ipm_view__region(const struct rank *rank, const GPtrArray *names, guint position)
{
    if (position == IPM_WHOLE_RUN)
        return copy_region(whole_run(rank));
    if (position == 0) {
        struct region rest = copy_region(whole_run(rank));

        FOR_EACH_ELEMENT (struct region, region, rank->regions)
            if (!region->depth)
                subtract(&rest, region);
        return rest;
    }
    FOR_EACH_ELEMENT (struct region, region, rank->regions)
        if (!region->depth && region->name == names->pdata[position])
            return copy_region(*region);
    return copy_region((struct region){0});
}

void ipm_view__clear(struct region *region)
{
    g_array_unref(region->calls);
    g_array_unref(region->counters);
}

struct rate ipm_view__gflop(const struct region *region)
{
    return rates__find(RATE_GFLOPS, region->counters, SECOND_NS);
}

void ipm_view__span(const struct record *record, u64 *start_ns, u64 *end_ns)
{
    *start_ns = *end_ns = 0;
    for (guint i = 0; i < record->ranks->len; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        *start_ns = i ? MIN(*start_ns, rank->start_unix_ns) : rank->start_unix_ns;
        *end_ns = MAX(*end_ns, capped_sum(rank->start_unix_ns, rank->wall_ns));
    }
}
