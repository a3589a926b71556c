#include "cli/options/trace_options.h"

#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "capture/kernel/selection.h"
#include "cli/options/buffer_options.h"
#include "cli/options/ipm_options.h"
#include "cli/options/option_status.h"
#include "cli/options/pair_option.h"
#include "cli/options/time_options.h"
#include "cli/options/timeline_options.h"

#define DEFAULT_BUDGET_PERCENT 3
/* mpileaks counts its own frames, so to it this many means "start at the caller". */
#define MPILEAKS_OWN_FRAMES 4

enum {
    OPTION_REPORT = 0x100,
    OPTION_DURATION,
    OPTION_INTERVAL,
    OPTION_OVERHEAD,
    OPTION_EXACT,
    OPTION_MODE,
    OPTION_ONLY,
    OPTION_SKIP,
    OPTION_STACK_DEPTH,
    OPTION_NO_PROFILE,
    OPTION_LEAKS,
    OPTION_PAIR,
    OPTION_PCONTROL,
    OPTION_SUPPRESSIONS,
    OPTION_ERROR_EXITCODE,
};

static const struct argp_option options[] = {
    {0, 0, 0, 0, "Output:", 1},
    {"output", 'o', "FILE", 0, "Save the record as FILE (default: PROGRAM.JOB.mpitrace)", 0},
    {"report", OPTION_REPORT, "DETAIL", 0, "The summary: terse (the default), full or none", 0},
    {"duration", OPTION_DURATION, "TIME", 0, "Stop tracing after TIME, such as 10s or 5min", 0},
    {"interval", OPTION_INTERVAL, "TIME", 0,
     "Keep figures for every TIME, and save the record as often (default 10s)", 0},
    {"verbose", 'v', 0, 0, "Say what the tracer is doing", 0},
    {0, 0, 0, 0, "Cost and choice of calls:", 2},
    {"overhead", OPTION_OVERHEAD, "PCT", 0, "Keep probes within PCT% of a rank's time (default 3)",
     0},
    {"exact", OPTION_EXACT, 0, 0,
     "Count and time every call, whatever it costs. Local calls, such as MPI_Wtime, are probed "
     "only with --only all",
     0},
    {"mode", OPTION_MODE, "MODE", 0, "budget (the default), exact, or sample: no call probes", 0},
    {"only", OPTION_ONLY, "LIST", 0,
     "Probe only these functions, patterns or classes (p2p, wait, collective, rma, io, comm, type, "
     "tool, local, other, all)",
     0},
    {"skip", OPTION_SKIP, "LIST", 0, "Do not probe these, whatever --only says", 0},
    {"stack-depth", OPTION_STACK_DEPTH, "N", 0, "Frames to a call site (default 1; -1 for all)", 0},
    {"no-profile", OPTION_NO_PROFILE, 0, 0, "Take no samples of the time outside MPI", 0},
    {"event", 'e', "EVENT,...", 0,
     "Count perf events, named as for perf stat, libpfm4 or PAPI; or the sets ipc, cache, branch, "
     "flops and scan",
     0},
    {0, 0, 0, 0, "Leaks:", 3},
    {"leaks", OPTION_LEAKS, 0, 0, "Track every handle, and list those never freed", 0},
    {"pair", OPTION_PAIR, "LIBRARY:MAKE,FREE", 0,
     "Track what two other functions make and free, as in libc:fopen,fclose; implies --leaks", 0},
    {"pcontrol", OPTION_PCONTROL, "DIALECT", 0,
     "What MPI_Pcontrol means: ipm (the default), mpip, mpileaks (the default under --leaks) or "
     "off",
     0},
    {"suppressions", OPTION_SUPPRESSIONS, "FILE", 0, "Leave out what matches a rule in FILE", 0},
    {"error-exitcode", OPTION_ERROR_EXITCODE, "N", 0, "Exit with N if there is a leak or an error",
     0},
    {0},
};

/* The index of the word among names, in any letter case; or -1. */
int trace_options__choose(const char *word, const char *const *names, GError **error)
{
    for (int i = 0; names[i]; i++) {
        if (!g_ascii_strcasecmp(word, names[i]))
            return i;
    }

    g_autofree char *list = g_strjoinv(", ", (char **)names);

    fail(error, "'%s' is not one of %s", word, list);
    return -1;
}

static bool parse_whole_number(const char *text, gint64 lowest, gint64 highest, gint64 *number,
                               GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text));

    return g_ascii_string_to_signed(stripped, 10, lowest, highest, number, NULL) ||
           fail(error, "'%s' is not a whole number from %ld to %ld", text, lowest, highest);
}

static bool parse_depth(const char *text, u32 *depth, GError **error)
{
    gint64 number;

    if (!parse_whole_number(text, -1, MAX_STACK_DEPTH, &number, error))
        return false;
    *depth = number < 0 ? MAX_STACK_DEPTH : number;
    return number || fail(error, "a site needs at least 1 frame; -1 asks for all");
}

static void set_mode(struct trace_request *request, int mode, const char *option, GError **error)
{
    if (mode >= 0 && request->mode_option && (int)request->capture.mode != mode)
        fail(error, "it contradicts --%s; give one of the two", request->mode_option);
    request->capture.mode = MAX(mode, 0);
    request->mode_option = option;
}

static void read_mpileaks_variables(struct trace_request *request, GError **error)
{
    const char *depth = g_getenv("MPILEAKS_STACK_DEPTH"), *start = g_getenv("MPILEAKS_STACK_START");
    gint64 first_frame = MPILEAKS_OWN_FRAMES;

    if (depth && *depth && !request->has_depth &&
        !parse_depth(depth, &request->capture.stack_depth, error))
        g_prefix_error(error, "MPILEAKS_STACK_DEPTH: ");
    else if (start && *start && !parse_whole_number(start, 0, MAX_STACK_DEPTH, &first_frame, error))
        g_prefix_error(error, "MPILEAKS_STACK_START: ");
    request->capture.stack_skip = MAX(first_frame - MPILEAKS_OWN_FRAMES, 0);
}

static void finish(struct trace_request *request, GError **error)
{
    struct capture_options *capture = &request->capture;

    /* After every --only, wherever they stand. */
    for (guint i = 0; i < request->skip_lists->len; i++) {
        if (!selection__apply(capture, request->skip_lists->pdata[i], false, error)) {
            g_prefix_error(error, "--skip: ");
            return;
        }
    }
    if (!capture->leaks)
        return;
    if (!request->has_pcontrol)
        capture->pcontrol = PCONTROL_MPILEAKS;
    if (capture->mode == MODE_SAMPLE)
        fail(error, "--leaks needs call probes, and --mode sample has none; leave one out");
    else
        read_mpileaks_variables(request, error);
}

static void set_defaults(struct trace_request *request)
{
    request->capture.budget_percent = DEFAULT_BUDGET_PERCENT;
    request->capture.stack_depth = 1;
    request->capture.pcontrol = PCONTROL_IPM;
    request->detail = REPORT_TERSE;
    request->suppression_paths = g_ptr_array_new();
    request->skip_lists = g_ptr_array_new();
    selection__set_default(&request->capture);
}

static bool apply(struct trace_request *request, int key, char *value, GError **error)
{
    static const char *const modes[] = {"budget", "exact", "sample", NULL};
    static const char *const dialects[] = {"off", "mpileaks", "ipm", "mpip", NULL};
    struct capture_options *capture = &request->capture;

    switch (key) {
    case ARGP_KEY_INIT:
        set_defaults(request);
        break;
    case 'o':
        request->output_path = value;
        break;
    case 'e':
        counter_list__add(&capture->counters, value, error);
        break;
    case 'v':
        log__set_verbose(true);
        break;
    case OPTION_REPORT:
        request->has_detail = report__parse_detail(value, &request->detail, error);
        break;
    case OPTION_DURATION:
        units__parse_duration(value, &request->duration_ns, error);
        break;
    case OPTION_INTERVAL:
        interval_option__parse(value, &capture->interval_ns, error);
        break;
    case OPTION_OVERHEAD:
        if (units__parse_percent(value, &capture->budget_percent, error))
            set_mode(request, MODE_BUDGET, "overhead", error);
        break;
    case OPTION_EXACT:
        set_mode(request, MODE_EXACT, "exact", error);
        break;
    case OPTION_MODE:
        set_mode(request, trace_options__choose(g_strstrip(value), modes, error), "mode", error);
        break;
    case OPTION_ONLY:
        if (!request->has_only)
            memset(capture->only, 0, sizeof(capture->only));
        request->has_only = selection__apply(capture, value, true, error);
        break;
    case OPTION_SKIP:
        g_ptr_array_add(request->skip_lists, value);
        break;
    case OPTION_STACK_DEPTH:
        request->has_depth = parse_depth(value, &capture->stack_depth, error);
        break;
    case OPTION_NO_PROFILE:
        capture->no_profile = true;
        break;
    case OPTION_LEAKS:
        capture->leaks = true;
        break;
    case OPTION_PAIR:
        capture->leaks = pair_option__parse(value, capture, error);
        break;
    case OPTION_PCONTROL:
        capture->pcontrol = trace_options__choose(g_strstrip(value), dialects, error);
        request->has_pcontrol = true;
        break;
    case OPTION_SUPPRESSIONS:
        g_ptr_array_add(request->suppression_paths, value);
        break;
    case OPTION_ERROR_EXITCODE:
        report__parse_exit_code(value, &request->error_exit_code, error);
        break;
    case ARGP_KEY_SUCCESS:
        finish(request, error);
        break;
    default:
        return false;
    }
    return true;
}

/* Each gets the same input. */
static const struct argp_child children[] = {
    {.argp = &buffer_options},
    {.argp = &timeline_options},
    {.argp = &ipm_options},
    {0},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; key == ARGP_KEY_INIT && children[i].argp; i++)
        state->child_inputs[i] = state->input;
    if (!apply(state->input, key, value, &error))
        return ARGP_ERR_UNKNOWN;
    return option_status__naming(options, key, error);
}

const struct argp trace_options = {
    .options = options, .parser = parse_option, .children = children};
