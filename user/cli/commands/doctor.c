#include <stdlib.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/options/listing.h"
#include "cli/options/option_status.h"
#include "cli/options/trace_options.h"
#include "doctor/checks.h"
#include "run/delegate.h"

#define OPTION_HAS_AGENT 0x100

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    g_autoptr(GError) error = NULL;

    if (key == 'f')
        listing__parse_format(value, state->input, &error);
    else if (key == 'v')
        log__set_verbose(true);
    else if (key == OPTION_HAS_AGENT)
        exit(checks__has_agent() ? EXIT_SUCCESS : EXIT_FAILURE);
    else
        return ARGP_ERR_UNKNOWN;
    return option_status(error);
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"format", 'f', "FORMAT", 0, "text (the default) or json", 0},
            {"verbose", 'v', 0, 0, "Say what the trial run is doing, with the verifier's log", 0},
            {HAS_AGENT_OPTION, OPTION_HAS_AGENT, 0, OPTION_HIDDEN, 0, 0},
            {0}},
    .parser = parse_option,
    .doc = "Say what this node supports, what a probe costs here, and how to fix what is missing. "
           "Exits with 1 if `run` cannot work at all. Without root, some checks are left out.\n\n"
           "Examples:\n"
           "  sudo mpitrace doctor\n"
           "  srun --ntasks-per-node 1 mpitrace doctor --format json",
};

/* Returns whether a monitor traces for this process. */
static bool check_monitor(struct checkup *checkup)
{
    struct delegate *delegate = delegate__new();

    if (!delegate) {
        checkup__add(checkup, "privilege", VERDICT_LIMITED, "for probes, use sudo",
                     "none, and no monitor answers, so there are no probes");
        return false;
    }
    checkup__add(checkup, "privilege", VERDICT_LIMITED, "for other users' jobs, use sudo",
                 "none, but the node's monitor traces your own jobs");
    delegate__free(delegate);
    return true;
}

static void examine(struct checkup *checkup)
{
    static struct trace_request defaults;
    struct means means = {0};
    bool has_bpf = false;
    struct utsname system;

    uname(&system);
    checkup__add(checkup, "system", VERDICT_OK, NULL, "mpitrace %s on %s, Linux %s, %s",
                 MPITRACE_VERSION, system.nodename, system.release, system.machine);
    if (privilege__check(NULL)) {
        checkup__add(checkup, "privilege", VERDICT_OK, NULL, "this process has the capabilities");
        has_bpf = checks__system_call(checkup);
    } else {
        means.monitor = check_monitor(checkup);
    }
    checks__policy(checkup);
    checks__kernel(checkup, has_bpf);
    checks__perf_events(checkup, has_bpf);
    argp_parse(&trace_options, 1, (char *[]){"doctor", NULL}, 0, NULL, &defaults);
    means.probes = checks__trial(checkup, has_bpf, &defaults.capture);
    means.agent = checks__agent(checkup, means.probes || means.monitor, &defaults.capture);
    checks__commands(checkup, means);
}

int command_doctor(int argc, char **argv)
{
    struct checkup checkup;
    bool is_json = false, can_trace;

    if (argp_parse(&parser, argc, argv, 0, NULL, &is_json))
        return EXIT_USAGE;
    checkup__init(&checkup);
    examine(&checkup);
    (is_json ? checkup__print_json : checkup__print_text)(&checkup);
    can_trace = checkup__can_trace(&checkup);
    checkup__clear(&checkup);
    return can_trace ? listing__exit_status(NULL) : EXIT_FAILURE;
}
