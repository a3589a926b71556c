#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/listing.h"
#include "cli/options/option_status.h"
#include "record/ownership.h"
#include "report/job_list.h"

#define MONITOR_DIRECTORY "/var/lib/mpitrace"

enum {
    OPTION_JOB = 0x100,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_COMPLETE,
    OPTION_INCOMPLETE
};

struct query {
    const char *user, *job;
    char *command; /* case-folded */
    u64 since_unix_ns, until_unix_ns;
    bool only_complete, only_incomplete, is_json;
    char **paths;
};

static const struct argp_option options[] = {
    {"user", 'u', "NAME", 0, "Only this user's jobs", 0},
    {"job", OPTION_JOB, "ID", 0, "Only this job; a Slurm job's id covers its steps", 0},
    {"command", 'c', "TEXT", 0, "Only jobs whose command contains TEXT, in any letter case", 0},
    {"since", OPTION_SINCE, "TIME", 0, "Only jobs that ran at or after TIME", 0},
    {"until", OPTION_UNTIL, "TIME", 0, "Only jobs that began before TIME", 0},
    {"complete", OPTION_COMPLETE, NULL, 0, "Only jobs with every rank seen from init to finalize",
     0},
    {"incomplete", OPTION_INCOMPLETE, NULL, 0, "Only the others", 0},
    {"format", 'f', "FORMAT", 0, "text (the default) or json", 0},
    {0},
};

static GDateTime *parse_date(const char *text)
{
    static const char *const completions[] = {"", ":00", "T00:00:00"};
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autofree char *upper = g_ascii_strup(text, -1);
    GDateTime *date = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(completions) && !date; i++) {
        g_autofree char *whole = g_strconcat(upper, completions[i], NULL);

        date = g_date_time_new_from_iso8601(whole, zone);
    }
    return date;
}

static bool parse_time(char *text, u64 *unix_ns, GError **error)
{
    g_autoptr(GDateTime) date = parse_date(g_strstrip(text));
    u64 now_ns = clock__read_ns(CLOCK_REALTIME), ago_ns;

    if (date)
        *unix_ns = CLAMP(g_date_time_to_unix(date), 0, G_MAXINT64 / (gint64)SECOND_NS) * SECOND_NS;
    else if (units__parse_duration(text, &ago_ns, NULL))
        *unix_ns = now_ns - MIN(ago_ns, now_ns);
    else
        return fail(error,
                    "'%s' is not a time; give one such as 2026-03-01, '2026-03-01 14:30', or 2h "
                    "for two hours ago",
                    text);
    return true;
}

static char *folded(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);

    return g_utf8_casefold(valid, -1);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct query *query = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case 'u':
        query->user = g_strstrip(value);
        break;
    case OPTION_JOB:
        query->job = g_strstrip(value);
        break;
    case 'c':
        g_free(query->command);
        query->command = folded(value);
        break;
    case OPTION_SINCE:
    case OPTION_UNTIL:
        parse_time(value, key == OPTION_SINCE ? &query->since_unix_ns : &query->until_unix_ns,
                   &error);
        break;
    case OPTION_COMPLETE:
    case OPTION_INCOMPLETE:
        *(key == OPTION_COMPLETE ? &query->only_complete : &query->only_incomplete) = true;
        if (query->only_complete && query->only_incomplete)
            fail(&error, "no job is both --complete and --incomplete; leave both out for all jobs");
        break;
    case 'f':
        listing__parse_format(value, &query->is_json, &error);
        break;
    case ARGP_KEY_ARGS:
        query->paths = &state->argv[state->next];
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[RECORD-OR-DIR...]",
    .doc = "List past jobs, oldest first, from their records (default: " MONITOR_DIRECTORY "). "
           "TIME is a date, a date and time, or how long ago.\n\n"
           "Examples:\n"
           "  mpitrace jobs --since 12h --incomplete\n"
           "  mpitrace jobs --user ada --command lmp --format json /shared/records\n\n"
           "Options:",
};

static bool header_matches(const struct record *header, void *context)
{
    const struct query *query = context;
    g_autofree char *command = folded(header->command);

    return (!query->user || !g_ascii_strcasecmp(query->user, header->user ?: "")) &&
           (!query->command || strstr(command, query->command)) &&
           (!query->job || ownership__names_job(query->job, header->job_id, header->job_key));
}

static bool job_matches(const struct query *query, const struct past_job *job)
{
    return job->end_unix_ns >= query->since_unix_ns && job->start_unix_ns < query->until_unix_ns &&
           !(job->complete ? query->only_incomplete : query->only_complete);
}

static void list_jobs(struct query *query, GError **error)
{
    static char *const default_paths[] = {MONITOR_DIRECTORY, NULL};
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    g_autoptr(GPtrArray) jobs = NULL;

    if (query->paths || g_file_test(MONITOR_DIRECTORY, G_FILE_TEST_IS_DIR))
        jobs = past_jobs__load(query->paths ?: default_paths, header_matches, query, error);
    else
        fail(error, "there is no " MONITOR_DIRECTORY
                    ", where a monitor keeps its records; name a directory of records");
    if (!jobs)
        return;
    for (guint i = 0; i < jobs->len; i++)
        if (job_matches(query, jobs->pdata[i]))
            g_ptr_array_add(matching, jobs->pdata[i]);
    (query->is_json ? job_list__write_json : job_list__write_text)(stdout, matching);
    if (!matching->len && !query->is_json)
        log__info("no job matches, among the records that you may read");
}

int command_jobs(int argc, char **argv)
{
    struct query query = {.until_unix_ns = G_MAXUINT64};
    g_autoptr(GError) error = NULL;
    bool parsed = !argp_parse(&parser, argc, argv, 0, NULL, &query);

    if (parsed)
        list_jobs(&query, &error);
    g_free(query.command);
    return parsed ? listing__exit_status(error) : EXIT_USAGE;
}
