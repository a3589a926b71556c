#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/invoker.h"
#include "base/log.h"
#include "capture/launch.h"
#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/signals.h"

#define EXIT_TRACER_FAILED 125
/* A launcher that has signalled its ranks may exit a moment before they do. */
#define STRAGGLER_WAIT_MS 500

struct run {
    struct trace_request request;
    char **command;
    struct launch launch;
    struct session *session; /* NULL once tracing has stopped */
    bool command_ended, stop_waiting;
    int wait_status;
};

static error_t parse_argument(int key, char *value, struct argp_state *state)
{
    struct run *run = state->input;

    (void)value;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &run->request;
        run->request.ipm.can_preload = true;
        return 0;
    case ARGP_KEY_ARG:
        /* All the rest is the command's, options included. */
        run->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        log__error("name the command to trace, as in: mpitrace run -- mpirun -np 2 ./app");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_argument,
    .args_doc = "-- COMMAND...",
    .doc = "Run COMMAND, and profile every MPI process that it starts on this node.\n\n"
           "Examples:\n"
           "  sudo mpitrace run -- mpirun -np 2 lmp -in in.melt\n"
           "  sudo mpitrace run --exact -o app.mpitrace -- srun ./app\n"
           "  sudo mpitrace run --leaks --error-exitcode 3 -- mpirun -np 2 ./test",
    .children = (const struct argp_child[]){{.argp = &trace_options}, {0}},
};

static void on_signal(const struct signalfd_siginfo *signal, void *context)
{
    struct run *run = context;

    if (signal->ssi_signo == SIGCHLD) {
        run->command_ended |= waitpid(run->launch.pid, &run->wait_status, WNOHANG) > 0;
    } else if (signal->ssi_signo == SIGUSR1 && run->session) {
        session__snapshot(run->session);
    } else if (signal->ssi_signo != SIGUSR1 && !run->command_ended &&
               signal->ssi_code != SI_KERNEL) {
        /* What the terminal sends reaches the job by itself, and must not reach it twice. */
        kill(run->launch.pid, (int)signal->ssi_signo);
    }
}

static void stop_tracing(struct run *run)
{
    if (run->session)
        session__finish(run->session);
    g_clear_pointer(&run->session, session__free);
}

static gboolean on_duration_over(gpointer run)
{
    stop_tracing(run);
    return G_SOURCE_REMOVE;
}

static gboolean on_stragglers_late(gpointer run)
{
    ((struct run *)run)->stop_waiting = true;
    return G_SOURCE_REMOVE;
}

static bool start(struct run *run, struct delivery *delivery, GError **error)
{
    struct session_client client = delivery__client(delivery);
    g_autofree char *marker = g_uuid_string_random();

    run->launch.noop_functions = run->request.ipm.noop_functions;
    if (!launch__prepare(&run->launch, run->command, marker, error))
        return false;
    signals__watch(on_signal, run);
    run->session = session__new(&run->request.capture, &client, error);
    if (run->session && session__follow(run->session, run->launch.pid, marker, error)) {
        session__follow_serial(run->session, run->launch.pid, run->command);
        launch__go(&run->launch);
        return true;
    }
    g_clear_pointer(&run->session, session__free);
    launch__cancel(&run->launch);
    return false;
}

static void trace_until_the_end(struct run *run)
{
    if (run->request.duration_ns)
        g_timeout_add(MIN(run->request.duration_ns / MILLISECOND_NS, G_MAXUINT), on_duration_over,
                      run);
    while (!run->command_ended)
        g_main_context_iteration(NULL, TRUE);
    g_timeout_add(STRAGGLER_WAIT_MS, on_stragglers_late, run);
    while (run->session && session__status(run->session).ranks && !run->stop_waiting)
        g_main_context_iteration(NULL, TRUE);
    stop_tracing(run);
}

int command_run(int argc, char **argv)
{
    struct run run = {0};
    g_autoptr(GError) error = NULL;
    struct delivery *delivery = NULL;
    struct delivery_outcome outcome;
    int status;

    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &run))
        return EXIT_USAGE;
    if (session__check_privilege(&error) && invoker__identify(&error))
        delivery = delivery__new(&run.request, &error);
    if (!delivery || !start(&run, delivery, &error)) {
        log__error("%s", error->message);
        g_clear_pointer(&delivery, delivery__free);
        return EXIT_TRACER_FAILED;
    }
    trace_until_the_end(&run);
    outcome = delivery__print_summaries(delivery, stderr);
    delivery__free(delivery);
    status = launch__shell_status(run.wait_status);
    if (!outcome.jobs && status != 126 && status != 127)
        log__warning("nothing of %s was traced, so there is no record", run.command[0]);
    return !status && outcome.found_errors ? run.request.error_exit_code : status;
}
