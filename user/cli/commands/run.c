#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/log.h"
#include "capture/launch/launch.h"
#include "cli/commands/commands.h"
#include "cli/options/option_status.h"
#include "cli/options/trace_options.h"
#include "os/exit_notifier.h"
#include "os/invoker.h"
#include "os/signals.h"
#include "run/signal_witness.h"
#include "run/tracing.h"
#include "run/wrapper.h"

struct run {
    struct trace_request request;
    char **command;
    struct launch launch;
    struct tracing tracing;
    bool command_ended;
    int witness;
};

enum {
    OPTION_RECORDER = 0x900,
    OPTION_NO_AGENT,
};

static const struct argp_option options[] = {
    {"recorder", OPTION_RECORDER, "WHICH", 0,
     "What counts the calls: auto (the default), probes or agent. auto is probes, given privilege, "
     "until calls are too frequent for them",
     2},
    {"no-agent", OPTION_NO_AGENT, 0, 0,
     "Load nothing into the job. Frequent calls are then sampled, and first calls may be missed",
     2},
    {0},
};

static error_t parse_argument(int key, char *value, struct argp_state *state)
{
    static const char *const recorders[] = {"auto", "probes", "agent", NULL};
    struct run *run = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &run->request;
        run->request.ipm.can_preload = true;
        return 0;
    case OPTION_RECORDER:
        run->request.capture.recorder = trace_options__choose(g_strstrip(value), recorders, &error);
        return option_status__naming(options, key, error);
    case OPTION_NO_AGENT:
        run->request.capture.no_agent = true;
        return 0;
    case ARGP_KEY_ARG:
        /* All the rest is the command's, options included. */
        run->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        fail(&error, "name the command to trace, as in: mpitrace run -- mpirun -np 2 ./app");
        return option_status(error);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = options,
    .parser = parse_argument,
    .args_doc = "-- COMMAND...",
    .doc =
        "Run COMMAND, and profile every MPI process that it starts on this node. It loads a "
        "small agent into them, which counts frequent calls, and all calls without privilege.\n\n"
        "Examples:\n"
        "  mpitrace run -- mpirun -np 2 lmp -in in.melt\n"
        "  sudo mpitrace run --exact -o app.mpitrace -- srun ./app\n"
        "  mpirun -np 2 mpitrace run --interval 1s -- ./app\n"
        "  sudo mpitrace run --leaks --error-exitcode 3 -- mpirun -np 2 ./test",
    .children = (const struct argp_child[]){{.argp = &trace_options}, {0}},
};

/* It is not reaped yet: without BPF, the tracer reads what it has used from the zombie. */
static bool has_ended(pid_t pid)
{
    siginfo_t end = {0};

    return !waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) && end.si_pid;
}

static void on_signal(const struct signalfd_siginfo *signal, void *context)
{
    struct run *run = context;

    if (signal->ssi_signo == SIGCHLD) {
        run->command_ended = has_ended(run->launch.pid);
        exit_notifier__look_at_all();
    } else if (signal->ssi_signo == SIGUSR1) {
        tracing__snapshot(&run->tracing);
    } else if (!run->command_ended && !signal_witness__saw(run->witness, (int)signal->ssi_signo)) {
        kill(run->launch.pid, (int)signal->ssi_signo);
    }
}

static bool could_do_without_bpf(struct capture_options capture)
{
    return tracing__do_without_bpf(&capture, NULL, NULL);
}

static bool start(struct run *run, GError **error)
{
    g_autofree char *marker = g_uuid_string_random();

    if (!run->tracing.delegate && could_do_without_bpf(run->request.capture))
        run->request.capture.early_command = run->command;
    run->launch.preloads = tracing__preloads(&run->request);
    if (!launch__prepare(&run->launch, run->command, marker, error))
        return false;
    signals__handle(on_signal, run);
    run->witness = signal_witness__start();
    if (tracing__start(&run->tracing, &run->request, error) &&
        tracing__follow(&run->tracing, run->launch.pid, run->command, marker, error)) {
        launch__go(&run->launch);
        return true;
    }
    launch__cancel(&run->launch);
    if (run->tracing.delivery)
        tracing__finish(&run->tracing);
    return false;
}

static bool choose_tracer(struct run *run, GError **error)
{
    struct capture_options *capture = &run->request.capture;
    g_autoptr(GError) lack_of_privilege = NULL;

    if (capture->recorder == RECORDER_AGENT)
        return tracing__do_without_bpf(capture, NULL, error);
    if (privilege__check(&lack_of_privilege))
        return true;
    run->tracing.delegate = delegate__new();
    return run->tracing.delegate || tracing__do_without_bpf(capture, lack_of_privilege, error);
}

static int fail_to_start(const GError *error)
{
    log__error("%s", error->message);
    return EXIT_TRACER_FAILED;
}

int command_run(int argc, char **argv)
{
    struct run run = {0};
    g_autoptr(GError) error = NULL;
    struct delivery_outcome outcome;
    struct identity identity;
    int status = 0;

    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &run))
        return EXIT_USAGE;
    if (!choose_tracer(&run, &error) || !invoker__identify(&error))
        return fail_to_start(error);
    if (wrapper__is_needed(&identity))
        return wrapper__run(&run.request, run.tracing.delegate, &identity, argv, run.command);
    if (!start(&run, &error))
        return fail_to_start(error);
    while (!run.command_ended)
        g_main_context_iteration(NULL, TRUE);
    outcome = tracing__finish(&run.tracing);
    waitpid(run.launch.pid, &status, 0);
    status = launch__shell_status(status);
    if (!outcome.jobs && status != 126 && status != 127)
        log__warning("nothing of %s was traced, so there is no record", run.command[0]);
    /* A leak can be why MPI_Finalize fails, and the program's own work was done by then. */
    if (outcome.died_in_finalize && outcome.found_errors && run.request.error_exit_code)
        return run.request.error_exit_code;
    return !status && outcome.found_errors ? run.request.error_exit_code : status;
}
