#include "monitor/monitor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/session/session.h"
#include "cli/commands/commands.h"
#include "monitor/user_tracer.h"
#include "os/signals.h"

enum {
    OPTION_CHECK = 0x100,
    OPTION_USER_TRACER,
};

struct request {
    struct monitor_config config;
    const char *config_path;
    GArray *given; /* struct setting; applied after the file, wherever --config stands */
    bool only_check;
};

struct setting {
    int key;
    const char *value;
};

static error_t parse_setting(int key, char *value, struct argp_state *state)
{
    struct setting setting = {key, value};

    if (!config__name(key))
        return ARGP_ERR_UNKNOWN;
    g_array_append_val(((struct request *)state->input)->given, setting);
    return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct request *request = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = request;
    else if (key == 'c')
        request->config_path = value;
    else if (key == OPTION_CHECK)
        request->only_check = true;
    else if (key == OPTION_USER_TRACER)
        exit(user_tracer__serve());
    else if (key == 'v')
        log__set_verbose(true);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"config", 'c', "FILE", 0, "Read settings from FILE; options take precedence", 0},
            {"check", OPTION_CHECK, 0, 0, "Only check the settings", 0},
            {USER_TRACER_OPTION, OPTION_USER_TRACER, 0, OPTION_HIDDEN, 0, 0},
            {"verbose", 'v', 0, 0, "Say what the monitor is doing", 0},
            {0}},
    .parser = parse_option,
    .doc = "Trace every MPI job on this node, until stopped.\n\n"
           "Examples:\n"
           "  sudo mpitrace monitor --dir /var/lib/mpitrace --listen 9464\n"
           "  mpitrace monitor --config /etc/mpitrace/monitor.conf --check",
    .children = (const struct argp_child[]){{.argp = &(const struct argp){.options = config_options,
                                                                          .parser = parse_setting}},
                                            {0}},
};

static bool configure(struct request *request, GError **error)
{
    if (request->config_path && !config__load(&request->config, request->config_path, error))
        return false;
    for (guint i = 0; i < request->given->len; i++) {
        struct setting setting = g_array_index(request->given, struct setting, i);

        if (!config__set(&request->config, setting.key, setting.value, error)) {
            g_prefix_error(error, "--%s: ", config__name(setting.key));
            return false;
        }
    }
    return request->config.directory ||
           fail(error, "say where records go, with --dir or a 'dir =' line in --config");
}

static void on_signal(const struct signalfd_siginfo *signal, void *stop)
{
    *(bool *)stop |= signal->ssi_signo == SIGTERM || signal->ssi_signo == SIGINT ||
                     signal->ssi_signo == SIGHUP || signal->ssi_signo == SIGQUIT;
}

static bool restart(int argc, char **argv, GError **error)
{
    g_autofree char **arguments = g_new0(char *, argc + 2);

    arguments[0] = program_invocation_name;
    arguments[1] = "monitor";
    memcpy(arguments + 2, argv + 1, (argc - 1) * sizeof(*argv));
    log__info("starting afresh while the node is idle, to give back memory");
    execv("/proc/self/exe", arguments);
    return fail(error, "cannot start afresh: %s", g_strerror(errno));
}

static bool serve(const struct monitor_config *config, int argc, char **argv, GError **error)
{
    static bool stop;
    struct monitor *monitor;

    if (!privilege__check(error))
        return false;
    privilege__give_up_admin();
    prctl(PR_SET_NAME, "mpitrace"); /* a restart leaves it as "exe" */
    signals__handle(on_signal, &stop);
    monitor = monitor__new(config, error);
    if (!monitor)
        return false;
    while (!stop && !monitor__should_restart(monitor))
        g_main_context_iteration(NULL, TRUE);
    monitor__free(monitor);
    return stop || restart(argc, argv, error);
}

int command_monitor(int argc, char **argv)
{
    g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(struct setting));
    struct request request = {.given = given};
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS;

    config__init(&request.config);
    if (argp_parse(&parser, argc, argv, 0, NULL, &request) || !configure(&request, &error))
        status = EXIT_USAGE;
    else if (!request.only_check && !serve(&request.config, argc, argv, &error))
        status = EXIT_FAILURE;
    if (error)
        log__error("%s", error->message);
    config__clear(&request.config);
    return status;
}
