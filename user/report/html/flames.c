/* The data of the page's flame graph. */
#include "report/analysis/flames.h"

#include "report/advice/advice.h"
#include "report/html/parts.h"
#include "report/layout/describe.h"
#include "report/text/sample_cells.h"

#define MOST_FLAMES 8000
#define LEAST_SHARE 1e-5
#define NAME_COLUMNS 120

static const struct rank *advised_rank(const struct summary *summary)
{
    g_autoptr(GPtrArray) list = advice__new(summary);

    FOR_EACH (const struct advice, advice, list) {
        const struct rank *rank =
            advice->ranks->len
                ? record__find_rank(summary->record,
                                    (s32)g_array_index(advice->ranks, struct rank_range, 0).first)
                : NULL;

        if (rank && rank->profile.nodes->len)
            return rank;
    }
    return NULL;
}

static const struct rank *longest_outside_mpi(const struct record *record)
{
    const struct rank *longest = NULL;

    FOR_EACH (const struct rank, rank, record->ranks)
        if (rank->profile.nodes->len && rank->rank >= 0 &&
            (!longest || rank__outside_mpi_ns(rank) > rank__outside_mpi_ns(longest)))
            longest = rank;
    return longest;
}

/* No flame has a larger one than its parent, so a least share keeps a tree. */
static double share_of(const struct flame *flame, const struct hotspots *all,
                       const struct hotspots *late)
{
    return fmax(flame->total_ns[FLAMES_ALL] / all->all_ns,
                late ? flame->total_ns[FLAMES_CHOSEN] / late->all_ns : 0);
}

static double least_share(const GPtrArray *flames, const struct hotspots *all,
                          const struct hotspots *late)
{
    double least = LEAST_SHARE;

    for (;;) {
        guint count = 0;

        FOR_EACH (const struct flame, flame, flames)
            count += share_of(flame, all, late) >= least;
        if (count <= MOST_FLAMES)
            return least;
        least *= 1.5;
    }
}

static void write_mean(GString *json, const struct hotspots *all, double ns, double variance,
                       u32 ranks)
{
    json__u64(json, NULL, whole_ns(ns / ranks));
    json__u64(json, NULL, whole_ns(hotspots__error_ns(all, MAX(variance, 0)) / ranks));
}

/* Per rank, each with its interval: of all ranks, the late one, and the others. */
static void write_times(GString *json, const struct flame *flame, const struct hotspots *all,
                        bool has_late)
{
    const double *ns = flame->total_ns, *variance = flame->total_variance;

    write_mean(json, all, ns[FLAMES_ALL], variance[FLAMES_ALL], all->ranks);
    if (!has_late)
        return;
    write_mean(json, all, ns[FLAMES_CHOSEN], variance[FLAMES_CHOSEN], 1);
    write_mean(json, all, ns[FLAMES_ALL] - ns[FLAMES_CHOSEN],
               variance[FLAMES_ALL] - variance[FLAMES_CHOSEN], all->ranks - 1);
}

static void write_flame(GString *json, const struct flame *flame, guint parent,
                        const struct hotspots *all, bool has_late)
{
    g_autofree char *name = describe__function(&(struct frame){.function = flame->name});
    g_autofree char *short_name = page__shorten(name, NAME_COLUMNS);

    json__open(json, NULL, '[');
    json__u64(json, NULL, parent);
    html__text(json, NULL, short_name);
    json__string(json, NULL,
                 flame->activity == ACTIVITY_MPI             ? "in-mpi"
                 : flame->activity >= FIRST_OFF_CPU_ACTIVITY ? "off-cpu"
                                                             : "on-cpu");
    write_times(json, flame, all, has_late);
    json__close(json, ']');
}

static void write_flames(GString *json, const struct hotspots *all, const struct hotspots *late)
{
    g_autoptr(groups_t) groups = flames__new(all, late);
    const GPtrArray *flames = groups__items(groups);
    g_autofree guint *numbers = g_new0(guint, flames->len + 1); /* in the page; 0 is its root */
    struct flame root = {.name = "all"};
    double least = least_share(flames, all, late);
    guint count = 0;

    FOR_EACH (const struct flame, flame, flames) {
        for (int series = 0; series < FLAME_SERIES && !flame->parent; series++) {
            root.total_ns[series] += flame->total_ns[series];
            root.total_variance[series] += flame->total_variance[series];
        }
    }
    json__open(json, "nodes", '[');
    write_flame(json, &root, 0, all, late);
    FOR_EACH (const struct flame, flame, flames) {
        guint parent = flame->parent ? numbers[flame->parent->index] : 0;

        if (share_of(flame, all, late) < least || (flame->parent && !parent))
            continue;
        numbers[flame->index] = ++count;
        write_flame(json, flame, parent, all, late);
    }
    json__close(json, ']');
    json__u64(json, "left_out", flames->len - count);
}

void html__flames(GString *json, const struct summary *summary)
{
    const struct hotspots *all = summary->hotspots;

    if (!json__open_or_null(json, "flames", all->all_ns > 0))
        return;

    const struct rank *advised = all->ranks > 1 ? advised_rank(summary) : NULL;
    const struct rank *rank =
        all->ranks > 1 ? advised ?: longest_outside_mpi(summary->record) : NULL;
    g_autoptr(hotspots_t) late = rank ? hotspots__of_rank(rank) : NULL;

    json__u64_or_null(json, "late_rank", rank ? rank->rank : 0, rank);
    json__bool(json, "is_advised", advised);
    write_flames(json, all, late);
    json__close(json, '}');
}
