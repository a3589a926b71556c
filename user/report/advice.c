#include <math.h>

#include "report/advice_rules.h"

/* Below either of these, chance alone makes ranks wait. */
#define LEAST_SHARE 0.05
#define LEAST_STAKE_PER_RANK_NS 20e6

static const struct {
    const char *name;
    advice_rule *apply;
    bool is_about_waiting;
} rules[] = {
    {"load_imbalance", rule__load_imbalance, true},
    {"late_sender", rule__late_sender, true},
    {"late_receiver", rule__late_receiver, true},
    {"small_messages", rule__small_messages, false},
    {"busy_polling", rule__busy_polling, false},
    {"small_io", rule__small_io, false},
    {"shared_cores", rule__shared_cores, false},
    {"growing_handles", rule__growing_handles, false},
    {"growing_queue", rule__growing_queue, false},
};

void advice__add_evidence(struct advice *advice, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(advice->evidence, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void advice__point_at_site(struct advice *advice, const struct summary *summary,
                           bool (*is_wanted)(const char *call, const void *data), const void *data)
{
    const GPtrArray *sites = groups__items(summary->sites);

    for (guint i = 0; i < sites->len; i++) {
        const struct call_summary *site = sites->pdata[i];

        if (site->name && is_wanted(site->name, data)) {
            advice->call = site->name;
            advice->stack = site->stack;
            return;
        }
    }
}

bool advice__skips_calls(const struct record *record)
{
    for (guint i = 0; i < record->unprobed->len; i++)
        if (g_strcmp0(record->unprobed->pdata[i], "local") != 0)
            return true;
    return false;
}

static void free_advice(gpointer data)
{
    struct advice *advice = data;

    g_free(advice->title);
    g_ptr_array_unref(advice->evidence);
    g_array_unref(advice->ranks);
    g_free(advice);
}

u64 advice__stake_per_rank_ns(const struct advice *advice, const struct summary *summary)
{
    double ns =
        summary__share(summary, advice->stake_ns) * summary->wall_ns.total / summary->wall_ns.ranks;

    return ns < (double)summary->wall_ns.max ? (u64)(ns + 0.5) : summary->wall_ns.max;
}

char *advice__stake_phrase(const struct advice *advice, const struct summary *summary)
{
    const char *mark = advice->estimated ? "~" : "";

    if (!isfinite(advice->stake_ns))
        return NULL;
    return g_strdup_printf("%s%s per rank, %s%s of the run", mark,
                           units__time(advice__stake_per_rank_ns(advice, summary)).text, mark,
                           units__percent(summary__share(summary, advice->stake_ns)).text);
}

static bool matters(const struct advice *advice, const struct summary *summary)
{
    return isnan(advice->stake_ns) ||
           (summary__share(summary, advice->stake_ns) >= LEAST_SHARE &&
            advice->stake_ns >= LEAST_STAKE_PER_RANK_NS * summary->wall_ns.ranks);
}

/* While the tracer delays one rank, all the others may wait for it. */
static bool may_be_the_tracers_doing(const struct advice *advice, const struct summary *summary)
{
    return summary__share(summary, advice->stake_ns) <= summary->worst_overhead_share;
}

static int compare_stakes(gconstpointer left, gconstpointer right)
{
    double a = fmax((*(struct advice *const *)left)->stake_ns, 0);
    double b = fmax((*(struct advice *const *)right)->stake_ns, 0);

    return (a < b) - (a > b);
}

GPtrArray *advice__new(const struct summary *summary)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(free_advice);

    if (summary->record->serial || summary->thread_ns <= 0)
        return list;

    g_autoptr(analysis_t) analysis = analysis__new(summary->record);
    const struct advice_input input = {summary, analysis};

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        struct advice *advice = g_new(struct advice, 1);

        *advice = (struct advice){.rule = rules[i].name,
                                  .evidence = g_ptr_array_new_with_free_func(g_free),
                                  .stake_ns = NAN,
                                  .ranks = rank_ranges__new()};
        if (rules[i].apply(advice, &input) && matters(advice, summary) &&
            !(rules[i].is_about_waiting && may_be_the_tracers_doing(advice, summary)))
            g_ptr_array_add(list, advice);
        else
            free_advice(advice);
    }
    g_ptr_array_sort(list, compare_stakes);
    return list;
}
