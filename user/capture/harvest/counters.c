/* Turns the kernel's counts by function and region into each rank's counters. */
#include "capture/harvest/regions.h"
#include "record/schema.h"

/* What one entry of the kernel's map adds to each counter. */
struct portion {
    const char *call; /* NULL outside MPI */
    u64 value[MAX_COUNTERS];
};

static const struct counter_list *list_of(const struct rank_builder *builder)
{
    return &builder->tracee->session->options.counters;
}

/* The share of the rank's running time for which the event had a hardware counter. */
static double counted_share(const struct rank_builder *builder, u32 event)
{
    const struct counted_time *time = &builder->tracee->process->counted;

    if (!time->missed_ns[event])
        return 1;
    return time->missed_ns[event] < time->enabled_ns
               ? 1 - (double)time->missed_ns[event] / (double)time->enabled_ns
               : 0;
}

static struct counter describe(const struct rank_builder *builder,
                               const struct counter_formula *formula)
{
    const struct process *process = builder->tracee->process;
    struct counter counter = {.name = formula->name, .unavailable = formula->unavailable};
    double share = 1;

    for (u32 event = 0; event < list_of(builder)->event_count && !counter.unavailable; event++) {
        if (!formula->weight[event])
            continue;
        share = MIN(share, counted_share(builder, event));
        if (process->counted.failed >> event & 1)
            counter.unavailable = g_intern_static_string("a CPU that the rank ran on lacks it");
        else if (share == 0)
            counter.unavailable = g_intern_static_string("no hardware counter was free for it");
    }
    counter.partial = !counter.unavailable && harvest__missed_calls(builder->tracee);
    counter.scaled = !counter.unavailable && share < 1;
    counter.counted_share = counter.scaled ? share : 0;
    return counter;
}

static void list_counters(const struct rank_builder *builder, GArray *counters)
{
    for (u32 i = 0; i < list_of(builder)->counter_count; i++) {
        struct counter counter = describe(builder, &list_of(builder)->counters[i]);

        schema__init(&counter_schema, &counter);
        g_array_append_val(counters, counter);
    }
}

static void add_portion(GArray *counters, const struct portion *portion)
{
    for (guint i = 0; i < counters->len; i++) {
        struct counter *counter = &g_array_index(counters, struct counter, i);

        counter->total += portion->value[i];
        counter->in_mpi += portion->call ? portion->value[i] : 0;
    }
}

static void add_to_region(struct region *region, void *portion)
{
    add_portion(region->counters, portion);
}

static void add_share(GArray *shares, struct counter_share added)
{
    for (guint i = 0; i < shares->len; i++) {
        if (g_array_index(shares, struct counter_share, i).call == added.call) {
            g_array_index(shares, struct counter_share, i).value += added.value;
            return;
        }
    }
    g_array_append_val(shares, added);
}

static u64 evaluate(const struct rank_builder *builder, const struct counter_formula *formula,
                    const struct counts *counts)
{
    u64 sum = 0;

    for (u32 event = 0; event < list_of(builder)->event_count; event++) {
        u64 value = formula->weight[event] * counts->value[event];
        double share = counted_share(builder, event);

        sum += share > 0 && share < 1 ? (u64)((double)value / share) : value;
    }
    return sum;
}

static bool take_counts(const void *key_data, const void *counts, void *harvest)
{
    const struct place_key *key = key_data;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);
    struct portion portion = {0};

    if (!builder)
        return false;
    portion.call = builder->tracee->session->catalog.names[key->function % MAX_FUNCTIONS];
    for (guint i = 0; i < builder->rank->counters->len; i++) {
        struct counter *counter = &g_array_index(builder->rank->counters, struct counter, i);

        if (!counter->unavailable)
            portion.value[i] = evaluate(builder, &list_of(builder)->counters[i], counts);
        if (portion.call && portion.value[i])
            add_share(counter->calls, (struct counter_share){portion.call, portion.value[i]});
    }
    add_portion(builder->rank->counters, &portion);
    harvest__for_regions(builder, key->place, add_to_region, &portion);
    return false;
}

void harvest__counters(struct harvest *harvest)
{
    g_autoptr(GList) builders = g_hash_table_get_values(harvest->builders);

    for (const GList *item = builders; item; item = item->next) {
        const struct rank_builder *builder = item->data;
        GArray *regions = builder->rank->regions;

        list_counters(builder, builder->rank->counters);
        for (guint i = 0; i < regions->len; i++)
            list_counters(builder, g_array_index(regions, struct region, i).counters);
        rank__mark_counters(builder->rank);
    }
    if (harvest->session->kernel->reads_counters)
        SWEEP(harvest->session->kernel, counts, take_counts, harvest);
}
