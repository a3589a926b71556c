#include "report/diff/diff.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/option_status.h"
#include "record/merge.h"
#include "report/analysis/hotspots.h"
#include "report/analysis/suppress.h"
#include "report/report.h"
#include "report/symbols/late_lines.h"

enum {
    OPTION_THRESHOLD = 0x100,
    OPTION_FLOOR,
    OPTION_CHECK,
    OPTION_ERROR_EXITCODE,
    OPTION_SUPPRESSIONS
};

struct request {
    void (*write)(FILE *stream, const struct diff *diff);
    struct threshold threshold;
    bool chose_checks, chose_exit_code;
    int exit_code; /* of a regression */
    GPtrArray *suppression_paths;
    char **paths;
};

static const struct argp_option options[] = {
    {"format", 'f', "FORMAT", 0, "text (the default) or json", 0},
    {"threshold", OPTION_THRESHOLD, "PCT", 0, "Fail if something grew by more than PCT percent", 0},
    {"floor", OPTION_FLOOR, "TIME", 0,
     "Let growth of less than TIME per rank pass (default: 1% of A's wall time, at least 50ms)", 0},
    {"check", OPTION_CHECK, "WHAT,...", 0,
     "What can fail, of calls, bytes, leaks, findings and the times wall, mpi, functions, sites, "
     "regions, code, off_cpu and files (default: wall, mpi, functions, regions, leaks and "
     "findings)",
     0},
    {"error-exitcode", OPTION_ERROR_EXITCODE, "N", 0,
     "Exit with N if a check fails, since 1 also means that a run cannot be read; alone, it checks "
     "leaks and findings",
     0},
    {"suppressions", OPTION_SUPPRESSIONS, "FILE", 0,
     "Leave out the leaks and findings that match a rule in FILE; may be repeated", 0},
    {0},
};

static bool parse_format(const char *text, struct request *request, GError **error)
{
    g_autofree char *name = g_strstrip(g_ascii_strdown(text, -1));

    if (strcmp(name, "text") == 0)
        request->write = diff__write_text;
    else if (strcmp(name, "json") == 0)
        request->write = diff__write_json;
    else
        return fail(error, "a diff has no format '%s'; choose from text, json", text);
    return true;
}

static bool parse_checks(const char *text, struct request *request, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ",; \t", -1);
    bool found_any = false;

    for (char **word = words; *word; word++) {
        int check = 0;

        if (!**word)
            continue;
        while (check < CHECK_COUNT && g_ascii_strcasecmp(*word, check_names[check]) != 0)
            check++;
        found_any = check < CHECK_COUNT;
        if (!found_any)
            break;
        request->threshold.covers[check] = true;
    }
    request->chose_checks = true;
    return found_any || fail(error,
                             "cannot check '%s'; choose from wall, mpi, functions, sites, regions, "
                             "code, off_cpu, files, calls, bytes, leaks, findings",
                             text);
}

static bool finish(struct request *request, GError **error)
{
    struct threshold *threshold = &request->threshold;

    if (!request->paths || g_strv_length(request->paths) != SIDE_COUNT)
        return fail(error, "name two runs, each a record or a directory of one job's records");
    if (threshold->percent == 0 &&
        (threshold->floor_ns || memchr(threshold->covers, true, SCOPE_COUNT)))
        return fail(error,
                    "--floor and checks of times need a threshold; add one, like --threshold 10");
    if (request->chose_checks)
        return true;
    /* Neither a guess at matching sites nor a shift of time outside MPI fails a build unasked. */
    for (int scope = 0; scope < SCOPE_COUNT && threshold->percent > 0; scope++)
        threshold->covers[scope] = scope != SCOPE_SITES && scope <= SCOPE_REGIONS;
    threshold->covers[CHECK_LEAKS] = threshold->covers[CHECK_FINDINGS] =
        threshold->percent > 0 || request->chose_exit_code;
    return true;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct request *request = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case 'f':
        parse_format(value, request, &error);
        break;
    case OPTION_THRESHOLD:
        units__parse_percent(value, &request->threshold.percent, &error);
        break;
    case OPTION_FLOOR:
        units__parse_duration(value, &request->threshold.floor_ns, &error);
        break;
    case OPTION_CHECK:
        parse_checks(value, request, &error);
        break;
    case OPTION_ERROR_EXITCODE:
        request->chose_exit_code = report__parse_exit_code(value, &request->exit_code, &error);
        break;
    case OPTION_SUPPRESSIONS:
        g_ptr_array_add(request->suppression_paths, value);
        break;
    case ARGP_KEY_ARGS:
        request->paths = &state->argv[state->next];
        break;
    case ARGP_KEY_END:
        finish(request, &error);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "A B",
    .doc = "Show what changed from run A to run B, by function, call site and region. Each run is "
           "a record, or a directory of one job's records. Needs no root.\n\n"
           "Examples:\n"
           "  mpitrace diff before.mpitrace after.mpitrace\n"
           "  mpitrace diff --threshold 10 baseline/ nightly/\n"
           "  mpitrace diff --check calls,bytes --error-exitcode 3 baseline/ nightly/\n\n"
           "Options:",
};

static struct record *load_run(const struct request *request, enum side side,
                               struct suppressions *suppressions, GError **error)
{
    char *path = request->paths[side];
    g_autoptr(merge_t) merge = merge__new((char *[]){path, NULL}, error);
    g_autoptr(record_t) record = merge ? merge__load_only(merge, error) : NULL;

    if (!record)
        return NULL;
    if (!record->ranks->len) {
        fail(error, "%s holds no ranks, so there is nothing to compare; name another run", path);
        return NULL;
    }
    if (request->chose_checks && request->threshold.covers[CHECK_LEAKS] && !record->leaks_listed) {
        fail(error, "cannot check leaks, since %s was traced without --leaks", path);
        return NULL;
    }
    if ((request->threshold.covers[SCOPE_CODE] || request->threshold.covers[SCOPE_OFF_CPU]) &&
        !hotspots__count_sampled(record)) {
        fail(error, "cannot check time outside MPI, since %s has no stack samples", path);
        return NULL;
    }
    /* What it lacks would pass for a change. */
    if (merge__skipped(merge) && threshold__is_gate(&request->threshold)) {
        fail(error, "cannot check %s, since some of its records could not be read", path);
        return NULL;
    }
    late_lines__add(record);
    suppress__apply(suppressions, record);
    return g_steal_pointer(&record);
}

static bool compare(const struct request *request, bool *fails, GError **error)
{
    g_autoptr(suppressions_t) suppressions = suppress__new();

    FOR_EACH (const char, path, request->suppression_paths)
        if (!suppress__load(suppressions, path, error))
            return false;

    g_autoptr(record_t) a = load_run(request, SIDE_A, suppressions, error);
    g_autoptr(record_t) b = a ? load_run(request, SIDE_B, suppressions, error) : NULL;

    if (!b)
        return false;
    suppress__warn_of_unused(suppressions);

    struct diff *diff = diff__new(a, b, request->threshold);
    bool has_verdict;

    *fails = diff__fails(diff);
    /* A gate must not pass on what it could not read. */
    has_verdict = *fails || !diff->blind_spot || fail(error, "cannot check %s", diff->blind_spot);
    if (has_verdict)
        request->write(stdout, diff);
    diff__free(diff);
    if (!has_verdict)
        return false;
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(error, "cannot write the diff to stdout: %s", g_strerror(errno));
    return true;
}

int command_diff(int argc, char **argv)
{
    g_autoptr(GPtrArray) suppression_paths = g_ptr_array_new();
    struct request request = {.write = diff__write_text,
                              .exit_code = EXIT_FAILURE,
                              .suppression_paths = suppression_paths};
    g_autoptr(GError) error = NULL;
    bool fails = false;

    if (argp_parse(&parser, argc, argv, 0, NULL, &request) != 0)
        return EXIT_USAGE;
    if (!compare(&request, &fails, &error)) {
        log__error("%s", error->message);
        return EXIT_FAILURE;
    }
    return fails ? request.exit_code : EXIT_SUCCESS;
}
