#include "report/analysis/sizes.h"

#include "base/units.h"

static u64 count_seen(const struct function_summary *function)
{
    u64 seen = 0;

    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        seen = capped_sum(seen, function->message_bytes[i]);
    return seen;
}

/* Calls that were not probed are not among them: their sizes are taken to be like the others. */
static u64 count_unseen(const struct function_summary *function)
{
    return capped_sum(function->call.figures.hidden_receives, function->call.figures.unsized);
}

bool sizes__are_telling(const struct function_summary *function)
{
    return count_seen(function) >= count_unseen(function);
}

char *sizes__note(const struct function_summary *function)
{
    u64 seen = count_seen(function), unseen = count_unseen(function);

    if (!seen || marks__of_call(&function->call.figures).sizes == MARK_EXACT)
        return NULL;
    if (!unseen)
        return g_strdup("the sizes are only of the calls that were measured");
    return g_strdup_printf("only %s of %s sizes were seen%s", units__count(seen).text,
                           units__count(capped_sum(seen, unseen)).text,
                           sizes__are_telling(function) ? "" : ", too few to draw");
}

static bool is_named_for(const char *name, const char *direction)
{
    return name && !strstr(name, "_init") &&
           (strcasestr(name, direction) || g_str_has_prefix(name, "MPI_Start"));
}

bool call__sends(const char *name)
{
    return is_named_for(name, "send");
}

bool call__receives(const char *name)
{
    return is_named_for(name, "recv");
}

/* A function that does both has one histogram for the two, which its bytes divide. */
static double share_sent(const struct function_summary *function, bool *is_exact)
{
    const struct figures *figures = &function->call.figures;
    double bytes = (double)figures->bytes_sent + (double)figures->bytes_received;

    if (!figures->bytes_received && !function->message_bytes[0])
        return 1;
    *is_exact = figures->bytes_sent == figures->bytes_received && !figures->hidden_receives;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        *is_exact &= function->message_bytes[i] % 2 == 0;
    return bytes > 0 ? (double)figures->bytes_sent / bytes : 0.5;
}

void sizes__add_once(struct message_sizes *sum, const struct function_summary *function)
{
    const char *name = function->call.name;
    struct figures sends = function->call.figures;
    bool is_exact = true;
    double share = 1;

    if (call__receives(name) && !call__sends(name))
        return;
    if (call__receives(name)) {
        share = share_sent(function, &is_exact);
        sends.hidden_receives = 0;
    }
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        u64 both = function->message_bytes[i];
        double sent = (double)both * share + 0.5;

        sum->buckets[i] = capped_sum(sum->buckets[i], sent < (double)both ? (u64)sent : both);
    }
    if (!is_exact)
        sum->mark = MARK_ESTIMATE;
    else if (sum->mark == MARK_EXACT)
        sum->mark = marks__of_call(&sends).sizes;
}
