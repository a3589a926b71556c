#include "cli/options/buffer_options.h"

#include "base/log.h"
#include "cli/options/option_status.h"
#include "delivery/request.h"

#define OPTION_CHECK_BUFFERS 0x800

static const struct argp_option options[] = {
    {0, 0, 0, 0, "Buffers:", 4},
    {"check-buffers", OPTION_CHECK_BUFFERS, 0, 0,
     "Report buffers that are read, written, reused or freed while MPI is using them", 0},
    {0},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct capture_options *capture = &((struct trace_request *)state->input)->capture;
    g_autoptr(GError) error = NULL;

    (void)value;
    if (key == OPTION_CHECK_BUFFERS) {
        capture->check_buffers = true;
        return 0;
    }
    if (key != ARGP_KEY_SUCCESS || !capture->check_buffers || capture->mode != MODE_SAMPLE)
        return ARGP_ERR_UNKNOWN;
    fail(&error, "--check-buffers needs call probes, and --mode sample has none; leave one out");
    return option_status(error);
}

const struct argp buffer_options = {.options = options, .parser = parse_option};
