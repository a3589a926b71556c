/* Follows each MPI function, call site and function outside MPI through the sizes. */
#include <math.h>

#include "report/scaling/parts.h"

#define ROUNDING_NS 1

/* What one run has of a row; all zero if it never saw it. */
struct sighting {
    const struct call_summary *call;
    double sampled_ns, variance;
};

struct study {
    struct scaling *scaling;
    GHashTable *classes; /* of the MPI functions, by name */
};

static struct group_key key_of(const struct growth *row)
{
    return (struct group_key){.names = {row->name, row->name ? NULL : row->module},
                              .stacks = {row->stack},
                              .variant = row->scope};
}

static struct groups *rows_of(const struct scaling *scaling, enum scope scope)
{
    return scope == SCOPE_FUNCTIONS ? scaling->functions
           : scope == SCOPE_SITES   ? scaling->sites
                                    : scaling->code;
}

static struct sighting *see(struct scaling *scaling, struct groups *sightings, struct growth row)
{
    struct groups *rows = rows_of(scaling, row.scope);
    struct growth *known = groups__get(rows, key_of(&row));

    if (!known->points) {
        *known = row;
        known->points = groups__new_array(rows, sizeof(struct growth_point));
        for (guint i = 0; i < scaling->sizes->len; i++)
            g_array_append_vals(known->points, &(struct growth_point){0}, 1);
    }
    return groups__get(sightings, key_of(&row));
}

/* A new group of struct sighting. Rows that the study lacks are added to it. */
static struct groups *look_at(struct study *study, const struct summary *run)
{
    struct groups *sightings = groups__new(sizeof(struct sighting));
    struct scaling *scaling = study->scaling;

    FOR_EACH (const struct call_summary, call, groups__items(run->functions))
        see(scaling, sightings, (struct growth){.scope = SCOPE_FUNCTIONS, .name = call->name})
            ->call = call;
    FOR_EACH (const struct call_summary, call, groups__items(run->sites))
        see(scaling, sightings,
            (struct growth){.scope = SCOPE_SITES, .name = call->name, .stack = call->stack})
            ->call = call;
    FOR_EACH (const struct hotspot, spot, groups__items(run->hotspots->functions)) {
        if (!spot->self.ns.max)
            continue;

        struct sighting *sighting = see(scaling, sightings,
                                        (struct growth){.scope = SCOPE_CODE,
                                                        .name = spot->frame.function,
                                                        .module = spot->frame.module});

        sighting->sampled_ns += spot->self.ns.total;
        sighting->variance += spot->self.variance;
    }
    FOR_EACH (const struct rank, rank, run->record->ranks)
        FOR_EACH_ELEMENT (struct call, call, rank->calls)
            g_hash_table_insert(study->classes, (gpointer)call->name, (gpointer)call->class_name);
    return sightings;
}

static struct growth_point point_of(const struct study *study, const struct summary *run,
                                    struct groups *sightings, const struct growth *row)
{
    const struct sighting *seen = groups__get(sightings, key_of(row));
    struct growth_point point = {0};

    if (row->scope == SCOPE_CODE) {
        const struct hotspots *spots = run->hotspots;

        point.time_ns = amount__of_samples(spots, row->scope, seen->sampled_ns, seen->variance,
                                           !seen->sampled_ns && groups__items(spots->gaps)->len);
    } else {
        const struct sighting *function = groups__get(
            sightings, key_of(&(struct growth){.scope = SCOPE_FUNCTIONS, .name = row->name}));
        struct call_name name = {row->name, g_hash_table_lookup(study->classes, row->name)};
        struct call_amounts call =
            amounts__of_call(run, row->scope, name, function->call, seen->call);

        point = (struct growth_point){
            .time_ns = call.time_ns, .count = call.count, .bytes_sent = call.bytes_sent};
    }
    point.estimated = point.time_ns.low != point.time_ns.high || run->missing_ranks->len;
    return point;
}

/* The sum is the mean of this many repeats so far. */
static void add_repeat(struct amount *sum, struct amount one, guint earlier)
{
    *sum = earlier ? (struct amount){sum->value + (one.value - sum->value) / (earlier + 1),
                                     MIN(sum->low, one.low), MAX(sum->high, one.high)}
                   : one;
}

static void fill_point(const struct study *study, const struct size *size,
                       const GPtrArray *sightings, const struct growth *row,
                       struct growth_point *sum)
{
    guint earlier = 0;

    sum->time_ns.high = INFINITY;
    for (guint i = 0; i < size->repeats->len; i++) {
        const struct summary *run = size->repeats->pdata[i];

        if (row->scope == SCOPE_CODE && !run->hotspots->ranks)
            continue;

        struct growth_point one = point_of(study, run, sightings->pdata[i], row);

        add_repeat(&sum->time_ns, one.time_ns, earlier);
        add_repeat(&sum->count, one.count, earlier);
        add_repeat(&sum->bytes_sent, one.bytes_sent, earlier);
        sum->estimated |= one.estimated;
        earlier++;
    }
}

static void judge(const struct scaling *scaling, struct growth *row)
{
    const struct size *largest = scaling__largest(scaling);
    bool is_in_run = row->scope == SCOPE_CODE ||
                     !call_summary__is_outside_wall_time(&(struct call_summary){.name = row->name});
    /* MPI_Init and MPI_Finalize have no work to divide. */
    double work = is_in_run ? scaling__work_per_rank(scaling, largest) : 1;
    struct amount base = growth__at(row, 0)->time_ns;
    struct amount ideal = {base.value * work, base.low * work, base.high * work};
    struct amount real = growth__at(row, row->points->len - 1)->time_ns;

    if (ideal.low == ideal.high && fabs(real.value - ideal.value) < ROUNDING_NS)
        ideal = (struct amount){real.value, real.value, real.value};
    row->verdict = amounts__verdict((struct amount[]){ideal, real});
    row->excess_ns = isinf(ideal.high) || isinf(real.high) ? NAN : real.value - ideal.value;

    /* Times add up over a rank's threads. */
    const struct summary *run = largest->repeats->pdata[0];
    guint threads =
        row->scope == SCOPE_CODE ? run->hotspots->most_busy_threads : run->most_mpi_threads;

    row->share =
        is_in_run ? row->excess_ns / MAX(threads, 1) / largest->metrics[METRIC_TIME].value : NAN;
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const struct growth *a = *(void *const *)left, *b = *(void *const *)right;

    return (DESCENDING(isfinite(a->share) != 0, isfinite(b->share) != 0)) ?:
           (DESCENDING(isfinite(a->excess_ns) != 0, isfinite(b->excess_ns) != 0)) ?:
           (DESCENDING(a->excess_ns, b->excess_ns)) ?: g_strcmp0(a->name, b->name);
}

void scaling__find_growth(struct scaling *scaling)
{
    g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) by_size =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    struct groups *const lists[] = {scaling->functions, scaling->sites, scaling->code};
    struct study study = {scaling, classes};

    FOR_EACH (const struct size, size, scaling->sizes) {
        GPtrArray *sightings = g_ptr_array_new_with_free_func((GDestroyNotify)groups__free);

        FOR_EACH (const struct summary, run, size->repeats)
            g_ptr_array_add(sightings, look_at(&study, run));
        g_ptr_array_add(by_size, sightings);
    }
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        FOR_EACH (struct growth, row, groups__items(lists[list])) {
            for (guint i = 0; i < scaling->sizes->len; i++)
                fill_point(&study, scaling->sizes->pdata[i], by_size->pdata[i], row,
                           growth__at(row, i));
            judge(scaling, row);
        }
        g_ptr_array_sort(groups__items(lists[list]), compare_rows);
    }
}
