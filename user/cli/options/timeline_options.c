#include "cli/options/timeline_options.h"

#include "base/log.h"
#include "base/units.h"
#include "capture/kernel/selection.h"
#include "cli/options/option_status.h"
#include "cli/options/time_options.h"
#include "delivery/request.h"
#include "record/trace_file.h"

#define DEFAULT_LIMIT_BYTES (256ULL << 20)
#define LEAST_LIMIT_BYTES 4096
#define GREATEST_LIMIT_BYTES 0x1p50

enum {
    OPTION_TRACE = 0x900,
    OPTION_REGIONS,
    OPTION_FROM,
    OPTION_TO,
    OPTION_LIMIT,
};

static const struct argp_option options[] = {
    {0, 0, 0, 0, "Timeline, for `mpitrace report --format perfetto` (each implies --trace):", 5},
    {"trace", OPTION_TRACE, "LIST", OPTION_ARG_OPTIONAL,
     "Save every call, or those in a list as for --only, in a file beside the record", 0},
    {"trace-regions", OPTION_REGIONS, "NAME,...", 0,
     "Trace only within these regions, by name or by a path such as solve/halo", 0},
    {"trace-from", OPTION_FROM, "TIME", 0, "Trace only from TIME after MPI_Init or the attach", 0},
    {"trace-to", OPTION_TO, "TIME", 0, "Trace only up to TIME", 0},
    {"trace-limit", OPTION_LIMIT, "SIZE", 0, "End the trace at SIZE (default 256MiB)", 0},
    {0},
};

static void choose_functions(struct trace_options *trace, const char *list, GError **error)
{
    g_autofree struct capture_options *listed = g_new0(struct capture_options, 1);

    trace->has_list |= list != NULL;
    if (list && selection__apply(listed, list, true, error)) {
        for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
            trace->settings.functions[function] |= listed->only[MIN(function, FIRST_UNLISTED_ID)];
    }
}

static bool choose_regions(struct trace_options *trace, const char *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit_set(list, ",\r\n", -1);
    u32 *count = &trace->settings.region_count, before = *count;

    for (char **name = names; *name; name++) {
        if (!*g_strstrip(*name))
            continue;
        if (*count == MAX_TRACED_REGIONS)
            return fail(error, "more than the limit of %d regions; name one that holds several",
                        MAX_TRACED_REGIONS);
        trace->region_names[*count] = g_intern_string(*name);
        trace->settings.regions[(*count)++] = hash_region(*name);
    }
    return *count > before || fail(error, "the list is empty; name regions, as in solve,io/write");
}

static bool parse_size(const char *text, u64 *bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    g_auto(GStrv) parts = g_regex_split_simple(
        "^\\s*([0-9]+\\.?[0-9]*|\\.[0-9]+)\\s*(?:([kmgt])i?)?b?\\s*$", text, G_REGEX_CASELESS, 0);
    double size = g_strv_length(parts) > 1 ? g_ascii_strtod(parts[1], NULL) : 0;

    if (size > 0 && parts[2] && *parts[2])
        size *= (double)(1024ULL << 10 * (strchr(prefixes, g_ascii_tolower(*parts[2])) - prefixes));
    if (size < LEAST_LIMIT_BYTES || size > GREATEST_LIMIT_BYTES)
        return fail(error, "'%s' is not a size from 4KiB to 1024TiB; write it as in 500M or 2GiB",
                    text);
    *bytes = (u64)size;
    return true;
}

static bool finish(struct trace_request *request, GError **error)
{
    struct trace_options *trace = &request->capture.trace;
    const char *record_path = request->output_path ?: "job.mpitrace";
    g_autofree char *path = g_strconcat(record_path, TRACE_SUFFIX, NULL);

    if (request->capture.mode == MODE_SAMPLE)
        return fail(error, "--trace needs call probes, and --mode sample has none; leave one out");
    if (trace->settings.to_ns && trace->settings.to_ns <= trace->settings.from_ns)
        return fail(error, "--trace-to must come after --trace-from; both count from the start");
    trace->limit_bytes = trace->limit_bytes ?: DEFAULT_LIMIT_BYTES;
    trace->path = g_intern_string(strcmp(record_path, "/dev/null") ? path : record_path);
    /* A function that is named gets probes, even if it has none by default. */
    for (unsigned function = 0; function <= FIRST_UNLISTED_ID; function++)
        request->capture.only[function] |= trace->settings.functions[function];
    if (!trace->has_list)
        memset(trace->settings.functions, true, sizeof(trace->settings.functions));
    return true;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct trace_request *request = state->input;
    struct trace_options *trace = &request->capture.trace;
    g_autoptr(GError) error = NULL;

    if (key == OPTION_TRACE)
        choose_functions(trace, value, &error);
    else if (key == OPTION_REGIONS)
        choose_regions(trace, value, &error);
    else if (key == OPTION_FROM)
        window_start__parse(value, &trace->settings.from_ns, &error);
    else if (key == OPTION_TO)
        units__parse_duration(value, &trace->settings.to_ns, &error);
    else if (key == OPTION_LIMIT)
        parse_size(value, &trace->limit_bytes, &error);
    else if (key == ARGP_KEY_SUCCESS && trace->settings.on)
        finish(request, &error);
    else
        return ARGP_ERR_UNKNOWN;
    trace->settings.on = true;
    return option_status__naming(options, key, error);
}

const struct argp timeline_options = {.options = options, .parser = parse_option};
