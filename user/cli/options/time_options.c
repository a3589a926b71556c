#include "cli/options/time_options.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/options/option_status.h"
#include "record/window.h"

#define SHORTEST_INTERVAL_NS (10 * MILLISECOND_NS)

enum {
    OPTION_FROM = 0x100,
    OPTION_TO
};

bool interval_option__parse(const char *text, u64 *interval_ns, GError **error)
{
    return units__parse_duration(text, interval_ns, error) &&
           (*interval_ns >= SHORTEST_INTERVAL_NS ||
            fail(error, "'%s' is too short for an epoch; give 10ms or more", text));
}

/* A duration cannot be zero, but the start of a window can. */
static bool is_zero(const char *text)
{
    return g_regex_match_simple("^\\s*0+(\\.0*)?\\s*(ms|s|min|h)?\\s*$", text, G_REGEX_CASELESS, 0);
}

bool window_start__parse(const char *text, u64 *from_ns, GError **error)
{
    *from_ns = 0;
    return is_zero(text) || units__parse_duration(text, from_ns, error);
}

static error_t parse_window(int key, char *value, struct argp_state *state)
{
    struct window_request *request = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case ARGP_KEY_INIT:
        request->to_ns = G_MAXUINT64;
        return 0;
    case OPTION_FROM:
        request->given = window_start__parse(value, &request->from_ns, &error);
        return option_status__naming(window_options.options, key, error);
    case OPTION_TO:
        request->given = units__parse_duration(value, &request->to_ns, &error);
        return option_status__naming(window_options.options, key, error);
    case ARGP_KEY_END:
        if (request->to_ns <= request->from_ns)
            fail(&error, "the window must end after it starts; both count from the job's start");
        return option_status__naming(window_options.options, OPTION_TO, error);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp window_options = {
    .options =
        (const struct argp_option[]){
            {"from", OPTION_FROM, "TIME", 0, "Report only from TIME after the job's start", 0},
            {"to", OPTION_TO, "TIME", 0, "Report only up to TIME after the job's start", 0},
            {0}},
    .parser = parse_window,
};

bool window_request__apply(const struct window_request *request, struct record **record,
                           GError **error)
{
    g_autoptr(record_t) whole = request->given ? *record : NULL;

    if (whole)
        *record = window__cut(whole, request->from_ns, request->to_ns, error);
    return *record != NULL;
}
