/* Makes a diff: compares the runs, judges each change, and notes what differs besides. */
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/unreceived.h"
#include "report/analysis/buffer_coverage.h"
#include "report/analysis/polls.h"
#include "report/diff/diff.h"

#define LEAST_DEFAULT_FLOOR_NS (50 * MILLISECOND_NS)
#define DEFAULT_FLOOR_DIVISOR 100 /* of A's wall time */
#define NOTABLE_OVERHEAD_GAP 0.05

static int compare_changes(gconstpointer left, gconstpointer right)
{
    const struct change *a = *(void *const *)left, *b = *(void *const *)right;
    double first = fabs(amounts__certain_change(a->time_ns));
    double second = fabs(amounts__certain_change(b->time_ns));

    if (first == second) {
        first = a->time_ns[SIDE_A].value + a->time_ns[SIDE_B].value;
        second = b->time_ns[SIDE_A].value + b->time_ns[SIDE_B].value;
    }
    return (DESCENDING(first, second)) ?: g_strcmp0(a->name, b->name);
}

static bool has_grown(const struct threshold *threshold, const struct amount amounts[SIDE_COUNT])
{
    return amounts__certain_change(amounts) * 100 > threshold->percent * amounts[SIDE_A].high;
}

static bool is_over(const struct threshold *threshold, const struct change *change)
{
    double growth_ns = amounts__certain_change(change->time_ns);
    /* Their time is mostly the launcher's, and varies widely from run to run. */
    bool is_init_or_finalize =
        change->scope < SCOPE_REGIONS &&
        call_summary__is_outside_wall_time(&(struct call_summary){.name = change->name});

    return threshold->covers[change->scope] && !is_init_or_finalize &&
           growth_ns >= (double)threshold->floor_ns && has_grown(threshold, change->time_ns);
}

static bool checks_calls(const struct threshold *threshold, const struct change *function)
{
    return threshold->covers[CHECK_CALLS] && !polls__count_varies(function->name);
}

static void judge_traffic(const struct threshold *threshold, struct change *function)
{
    bool checks_bytes = threshold->covers[CHECK_BYTES];

    function->calls_over =
        checks_calls(threshold, function) && has_grown(threshold, function->count);
    function->sent_over = checks_bytes && has_grown(threshold, function->bytes_sent);
    function->received_over = checks_bytes && has_grown(threshold, function->bytes_received);
}

static void judge(struct diff *diff, GPtrArray *changes)
{
    g_ptr_array_sort(changes, compare_changes);
    FOR_EACH (struct change, change, changes) {
        change->over_threshold = is_over(&diff->threshold, change);
        if (change->scope == SCOPE_FUNCTIONS)
            judge_traffic(&diff->threshold, change);
        diff->over_threshold +=
            change->over_threshold + change->calls_over + change->sent_over + change->received_over;
    }
}

static bool have_same_unprobed(const struct record *a, const struct record *b)
{
    for (guint i = 0; i < a->unprobed->len; i++)
        if (!g_ptr_array_find(b->unprobed, a->unprobed->pdata[i], NULL))
            return false;
    return a->unprobed->len == b->unprobed->len;
}

static void G_GNUC_PRINTF(2, 3) note(struct diff *diff, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(diff->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static bool may_have_grown(const struct threshold *threshold,
                           const struct amount amounts[SIDE_COUNT])
{
    return !has_grown(threshold, amounts) &&
           (isinf(amounts[SIDE_A].high) || isinf(amounts[SIDE_B].high)) &&
           amounts[SIDE_B].high * 100 > amounts[SIDE_A].low * (100 + threshold->percent);
}

static char *find_open_counts(const struct diff *diff)
{
    const struct threshold *threshold = &diff->threshold;
    g_autoptr(GString) names = g_string_new(NULL);

    FOR_EACH (const struct change, function, diff->changes[SCOPE_FUNCTIONS]) {
        bool lacks_bytes = may_have_grown(threshold, function->bytes_sent) ||
                           may_have_grown(threshold, function->bytes_received);

        if ((checks_calls(threshold, function) && may_have_grown(threshold, function->count)) ||
            (threshold->covers[CHECK_BYTES] && lacks_bytes))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", function->name ?: "n/a");
    }
    return names->len
               ? g_strdup_printf("calls or bytes, since they are lower bounds in %s", names->str)
               : NULL;
}

/* Those that were looked for in A, and not in B. */
static char *find_unsought_problems(const struct diff *diff)
{
    const struct record *a = diff->runs[SIDE_A]->record, *b = diff->runs[SIDE_B]->record;
    bool checks_findings = diff->threshold.covers[CHECK_FINDINGS];

    if (checks_findings && buffer_coverage__total(a).ranks &&
        buffer_coverage__total(b).ranks < b->ranks->len)
        return g_strdup("findings, since A had --check-buffers, and not all of B had");
    if ((checks_findings || diff->threshold.covers[CHECK_LEAKS]) && a->leaks_listed &&
        !b->leaks_listed)
        return g_strdup("leaks or findings, since A was traced with --leaks, and B without");
    if (checks_findings && a->leaks_listed && !unreceived__obstacle(a) && unreceived__obstacle(b))
        return g_strdup_printf("B for messages that were never received, since %s",
                               unreceived__obstacle(b));
    return NULL;
}

static void note_unchecked(struct diff *diff)
{
    diff->blind_spot = find_open_counts(diff) ?: find_unsought_problems(diff);
    if (diff->blind_spot)
        note(diff, "Could not check %s.", diff->blind_spot);
    if (diff->unclear_leaks)
        note(diff, "B has leaks that may be old, since %s.",
             diff->runs[SIDE_A]->record->leaks_listed ? "A lost track of handles"
                                                      : "A was traced without --leaks");
}

static void add_notes(struct diff *diff)
{
    const struct record *a = diff->runs[SIDE_A]->record, *b = diff->runs[SIDE_B]->record;
    double cost_a = diff->runs[SIDE_A]->worst_overhead_share;
    double cost_b = diff->runs[SIDE_B]->worst_overhead_share;

    if (a->ranks->len != b->ranks->len)
        note(diff,
             "The number of ranks differs: %u in A and %u in B. Means per rank are compared, not "
             "totals.",
             a->ranks->len, b->ranks->len);
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (!diff->runs[side]->complete)
            note(diff, "%c is incomplete, so its figures are of a part of the run.", "AB"[side]);
        if (groups__items(diff->runs[side]->losses)->len)
            note(diff, "Some data of %c was lost; its report says which.", "AB"[side]);
        if (!diff->runs[side]->hotspots->ranks && diff->runs[!side]->hotspots->ranks)
            note(diff, "%c has no stack samples, so time outside MPI is not compared.", "AB"[side]);
        else if (diff->runs[side]->hotspots->ranks &&
                 groups__items(diff->runs[side]->hotspots->gaps)->len)
            note(diff, "Some time of %c has no stack samples; its report says which.", "AB"[side]);
    }
    if (a->leaks_listed && !b->leaks_listed)
        note(diff, "B was traced without --leaks, so it can show no new leak.");
    if (a->mode != b->mode)
        note(diff, "The runs were traced in different modes, which cost different amounts.");
    if (fabs(cost_a - cost_b) >= NOTABLE_OVERHEAD_GAP)
        note(diff, "Tracing itself took ~%s of a rank's time in A, and ~%s in B.",
             units__percent(cost_a).text, units__percent(cost_b).text);
    if (a->library != b->library)
        note(diff, "The runs used different MPI libraries.");
    if (!have_same_unprobed(a, b))
        note(diff, "Different functions were probed, so time in MPI does not cover the same.");
}

static bool has_finalized(const struct record *record)
{
    FOR_EACH (const struct rank, rank, record->ranks)
        if (!rank->saw_finalize)
            return false;
    return true;
}

struct diff *diff__new(const struct record *a, const struct record *b, struct threshold threshold)
{
    struct diff *diff = g_new(struct diff, 1);

    *diff = (struct diff){
        .runs = {summary__new(a), summary__new(b)},
        .leaks = groups__new(sizeof(struct problem)),
        .findings = groups__new(sizeof(struct problem)),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .threshold = threshold,
    };
    diff->ended_early = (diff->runs[SIDE_A]->complete && !diff->runs[SIDE_B]->complete) ||
                        (has_finalized(a) && !has_finalized(b));
    if (!threshold.floor_ns)
        diff->threshold.floor_ns =
            MAX(diff->runs[SIDE_A]->wall_ns.max / DEFAULT_FLOOR_DIVISOR, LEAST_DEFAULT_FLOOR_NS);
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        diff->changes[scope] = g_ptr_array_new_with_free_func(g_free);
    diff__compare_figures(diff);
    diff__compare_samples(diff);
    diff__compare_files(diff);
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        judge(diff, diff->changes[scope]);
    diff__compare_problems(diff);
    add_notes(diff);
    note_unchecked(diff);
    return diff;
}

void diff__free(struct diff *diff)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        g_ptr_array_unref(diff->changes[scope]);
    for (int side = 0; side < SIDE_COUNT; side++)
        summary__free(diff->runs[side]);
    groups__free(diff->leaks);
    groups__free(diff->findings);
    g_ptr_array_unref(diff->notes);
    g_free(diff->blind_spot);
    g_free(diff);
}
