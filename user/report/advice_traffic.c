/* Advice on programs that call MPI too often. */
#include "report/advice_rules.h"

#define SMALL_BYTES 1024
#define SMALL_IO_BYTES 65536
#define LEAST_SMALL_SHARE 0.5
#define LEAST_CALLS 1000
#define MOST_MESSAGE_COST_NS 10e3 /* at both ends together; any more is waiting */
#define LEAST_POLLS_PER_CALL 10
#define LEAST_UNCOUNTED_POLLING_SHARE 0.25

static bool is_poll(const char *call, const void *unused G_GNUC_UNUSED)
{
    static const char *const polls[] = {
        "MPI_Test",    "MPI_Testall",  "MPI_Testany",  "MPI_Testsome",           "MPI_Iprobe",
        "MPI_Improbe", "MPI_Parrived", "MPI_Win_test", "MPI_Request_get_status", NULL};

    return call && g_strv_contains(polls, call);
}

static bool is_send(const char *call, const void *unused G_GNUC_UNUSED)
{
    return call && !strstr(call, "_init") &&
           (strcasestr(call, "send") || g_str_has_prefix(call, "MPI_Start"));
}

struct traffic {
    u64 sized, small;      /* of the sends that probes saw */
    double small_estimate; /* with those made while probes were off */
    bool partial;
};

static void add_sends(struct traffic *traffic, const struct function_summary *function)
{
    const struct figures *figures = &function->call.figures;
    u64 small = 0;

    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        traffic->sized = capped_sum(traffic->sized, function->message_bytes[i]);
        if (histogram__bucket_start(i) < SMALL_BYTES)
            small = capped_sum(small, function->message_bytes[i]);
    }
    traffic->small = capped_sum(traffic->small, small);
    traffic->small_estimate +=
        (double)small * (1 + (double)figures->sampled_ns / (double)MAX(figures->time_ns, 1));
    traffic->partial |= figures__is_estimated(figures);
}

static double point_to_point_ns(const GPtrArray *ranks)
{
    const char *p2p = g_intern_static_string("p2p"), *wait = g_intern_static_string("wait");
    double ns = 0;

    for (guint i = 0; i < ranks->len; i++)
        FOR_EACH_ELEMENT (struct call, call, ((const struct rank *)ranks->pdata[i])->calls)
            if (call->class_name == p2p || call->class_name == wait)
                ns += (double)figures__total_ns(&call->figures);
    return ns;
}

static void point_at_busiest_small_send(struct advice *advice, const struct summary *summary)
{
    const GPtrArray *sites = groups__items(summary->sites);
    const struct call_summary *busiest = NULL;

    for (guint i = 0; i < sites->len; i++) {
        const struct call_summary *site = sites->pdata[i];
        const struct figures *figures = &site->figures;

        if (is_send(site->name, NULL) && !figures->unsized &&
            figures->count > (busiest ? busiest->figures.count : 0) &&
            figures->bytes_sent / figures->count < SMALL_BYTES)
            busiest = site;
    }
    if (!busiest)
        return;
    advice->call = busiest->name;
    advice->stack = busiest->stack;
    advice__add_evidence(advice, "The busiest line makes %s%s calls, of %s on average.",
                         figures__is_estimated(&busiest->figures) ? "≥" : "",
                         units__count(busiest->figures.count).text,
                         units__bytes(busiest->figures.bytes_sent / busiest->figures.count).text);
}

bool rule__small_messages(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    const GPtrArray *functions = groups__items(summary->functions);
    struct traffic traffic = {0};

    for (guint i = 0; i < functions->len; i++)
        if (is_send(((const struct call_summary *)functions->pdata[i])->name, NULL))
            add_sends(&traffic, functions->pdata[i]);

    double share = (double)traffic.small / (double)MAX(traffic.sized, 1);

    if (traffic.small < LEAST_CALLS || share < LEAST_SMALL_SHARE)
        return false;
    advice->title = g_strdup("A flood of small messages");
    advice->stake_ns = MIN(share * point_to_point_ns(summary->record->ranks),
                           traffic.small_estimate * MOST_MESSAGE_COST_NS);
    advice->estimated = true;
    advice__add_evidence(advice, "%s%s messages are under %s: %s%s of all sent.",
                         traffic.partial ? "≥" : "", units__count(traffic.small).text,
                         units__bytes(SMALL_BYTES).text, traffic.partial ? "~" : "",
                         units__percent(share).text);
    point_at_busiest_small_send(advice, summary);
    advice->remedy = "Each message has a fixed cost. Pack those for one peer into one buffer or "
                     "derived datatype, or replace the loop with a collective.";
    return true;
}

bool rule__busy_polling(struct advice *advice, const struct advice_input *input)
{
    const struct summary *summary = input->summary;
    const GPtrArray *functions = groups__items(summary->functions);
    struct figures polls = {0};
    u64 other_calls = 0;

    advice->stake_ns = 0;
    for (guint i = 0; i < functions->len; i++) {
        const struct call_summary *function = functions->pdata[i];

        if (!is_poll(function->name, NULL)) {
            other_calls = capped_sum(other_calls, function->figures.count);
            continue;
        }
        figures__add(&polls, &function->figures);
        advice->stake_ns += function->time_ns.total;
        advice->call = advice->call ?: function->name;
    }

    double share = summary__share(summary, advice->stake_ns);
    const char *mark = summary->estimated ? "≥" : "";

    advice->estimated = figures__is_estimated(&polls);
    if (polls.count >= LEAST_CALLS && polls.count / LEAST_POLLS_PER_CALL >= other_calls)
        advice__add_evidence(advice, "%s%s tests and probes, against %s%s other MPI calls.",
                             advice->estimated ? "≥" : "", units__count(polls.count).text, mark,
                             units__count(other_calls).text);
    else if (polls.count == 0 && share >= LEAST_UNCOUNTED_POLLING_SHARE)
        advice__add_evidence(advice, "~%s of the time is in tests and probes, which never block.",
                             units__percent(share).text);
    else
        return false;
    advice->title = g_strdup_printf("Busy polling with %s", advice->call);
    advice__point_at_site(advice, summary, is_poll, NULL);
    advice->remedy = "Do more work between polls. If there is none, block in MPI_Wait, "
                     "MPI_Waitany or MPI_Probe, so that the report shows who is late.";
    return true;
}

static bool is_small_io(const struct call_summary *site)
{
    const struct figures *figures = &site->figures;
    u64 bytes = capped_sum(capped_sum(figures->bytes_sent, figures->bytes_received),
                           figures->hidden_capacity_bytes);

    return site->name &&
           (g_str_has_prefix(site->name, "MPI_File_read") ||
            g_str_has_prefix(site->name, "MPI_File_write")) &&
           !g_str_has_suffix(site->name, "_end") && figures->count >= LEAST_CALLS &&
           !figures->unsized && bytes / figures->count < SMALL_IO_BYTES;
}

bool rule__small_io(struct advice *advice, const struct advice_input *input)
{
    const GPtrArray *sites = groups__items(input->summary->sites);
    struct figures all = {0};

    for (guint i = 0; i < sites->len; i++) {
        const struct call_summary *site = sites->pdata[i];

        if (!is_small_io(site))
            continue;
        figures__add(&all, &site->figures);
        if (!advice->call) {
            advice->call = site->name;
            advice->stack = site->stack;
        }
    }
    if (!advice->call)
        return false;
    advice->title = g_strdup("Files are read or written in small pieces");
    advice->stake_ns = (double)figures__total_ns(&all);
    advice->estimated = figures__is_estimated(&all);
    advice__add_evidence(advice, "%s%s calls move under %s on average.",
                         advice->estimated ? "≥" : "", units__count(all.count).text,
                         units__bytes(SMALL_IO_BYTES).text);
    advice->remedy = "Gather the pieces in a buffer, or describe them with MPI_File_set_view and "
                     "move them in one collective call such as MPI_File_write_all.";
    return true;
}
