#include "report/diff/diff.h"

#include <math.h>

const char *const check_names[CHECK_COUNT] = {
    [SCOPE_WALL] = "wall",       [SCOPE_MPI] = "mpi",         [SCOPE_FUNCTIONS] = "functions",
    [SCOPE_SITES] = "sites",     [SCOPE_REGIONS] = "regions", [SCOPE_CODE] = "code",
    [SCOPE_OFF_CPU] = "off_cpu", [SCOPE_FILES] = "files",     [CHECK_CALLS] = "calls",
    [CHECK_BYTES] = "bytes",     [CHECK_LEAKS] = "leaks",     [CHECK_FINDINGS] = "findings",
};

double amounts__certain_change(const struct amount amounts[SIDE_COUNT])
{
    const struct amount *a = &amounts[SIDE_A], *b = &amounts[SIDE_B];

    if (b->low > a->high)
        return b->low - a->high;
    return b->high < a->low ? b->high - a->low : 0;
}

enum verdict amounts__verdict(const struct amount amounts[SIDE_COUNT])
{
    double change = amounts__certain_change(amounts);

    if (change != 0)
        return change > 0 ? VERDICT_MORE : VERDICT_LESS;
    return amounts[SIDE_A].low == amounts[SIDE_A].high &&
                   amounts[SIDE_B].low == amounts[SIDE_B].high
               ? VERDICT_SAME
               : VERDICT_UNCLEAR;
}

struct amount amount__per_rank(const struct summary *run, double total, double error,
                               bool is_lower_bound)
{
    double ranks = run->record->ranks->len;

    return (struct amount){total / ranks, MAX(total - error, 0) / ranks,
                           is_lower_bound ? INFINITY : (total + error) / ranks};
}

struct change *diff__add(struct diff *diff, enum scope scope, const char *name)
{
    struct change *change = g_new(struct change, 1);

    *change = (struct change){.scope = scope, .name = name};
    g_ptr_array_add(diff->changes[scope], change);
    return change;
}

bool threshold__is_gate(const struct threshold *threshold)
{
    return memchr(threshold->covers, true, sizeof(threshold->covers)) != NULL;
}

bool diff__fails(const struct diff *diff)
{
    return threshold__is_gate(&diff->threshold) && (diff->over_threshold || diff->ended_early);
}
