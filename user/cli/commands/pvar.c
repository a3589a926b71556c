#include <argp.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/pvar_output.h"
#include "cli/options/option_status.h"
#include "pvar/figures.h"
#include "pvar/remote.h"

enum {
    OPTION_PARSABLE = 0x100,
    OPTION_COMM,
    OPTION_OF,
    OPTION_WATCH,
    OPTION_SOCKET
};

struct request {
    bool reading, parsable, json;
    const char *comm, *object, *socket_path;
    u64 observation_ns;
    pid_t pid;
    char **names;
};

static const struct argp_option options[] = {
    {.doc = "For list:"},
    {"parsable", OPTION_PARSABLE, NULL, 0, "Print the lines of `ompi_info --parsable`", 0},
    {.doc = "For read:"},
    {"comm", OPTION_COMM, "NAME", 0,
     "The communicator, by name or Fortran handle (default: MPI_COMM_WORLD)", 0},
    {"of", OPTION_OF, "NAME", 0, "Only this function, kind of handle, region, event or loss", 0},
    {"format", 'f', "FORMAT", 0, "text (the default) or json", 0},
    {"watch", OPTION_WATCH, "TIME", 0, "Read again every TIME, until the process ends", 0},
    {.doc = "For both:"},
    {"socket", OPTION_SOCKET, "PATH", 0,
     "Ask the monitor at PATH (default: $MPITRACE_SOCKET, or whichever tracer has PID)", 0},
    {0},
};

static bool parse_words(struct request *request, char **words, GError **error)
{
    guint64 pid = 0;

    request->reading = words[0] && !g_ascii_strcasecmp(words[0], "read");
    if (!words[0] || (!request->reading && g_ascii_strcasecmp(words[0], "list") != 0))
        return fail(error, "say `mpitrace pvar list [PID]` or `mpitrace pvar read PID NAME...`");
    if (words[1] && !g_ascii_string_to_unsigned(g_strstrip(words[1]), 10, 1, G_MAXINT, &pid, NULL))
        return fail(error, "'%s' is no PID; give the number of one rank's process", words[1]);
    request->pid = (pid_t)pid;
    request->names = pid ? &words[2] : &words[1];
    if (request->reading && !*request->names)
        return fail(error, "name a process and variables, as in: mpitrace pvar read 1234 'pml_*'");
    if (request->reading && request->parsable)
        return fail(error, "--parsable is for list; read has --format json");
    if (!request->reading && (*request->names || request->json || request->observation_ns ||
                              request->comm || request->object))
        return fail(error, "list takes only a PID and --parsable");
    return true;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct request *request = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case OPTION_PARSABLE:
        request->parsable = true;
        break;
    case OPTION_COMM:
        request->comm = value;
        break;
    case OPTION_OF:
        request->object = value;
        break;
    case OPTION_SOCKET:
        request->socket_path = value;
        break;
    case OPTION_WATCH:
        units__parse_duration(value, &request->observation_ns, &error);
        break;
    case 'f':
        request->json = !g_ascii_strcasecmp(g_strstrip(value), "json");
        if (!request->json && g_ascii_strcasecmp(value, "text") != 0)
            fail(&error, "there is no format '%s'; use text or json", value);
        break;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        parse_words(request, &state->argv[state->next], &error);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "list [PID]\nread PID NAME...",
    .doc = "List or read the performance variables of a running rank. Open MPI's own need no "
           "tracer. A NAME may be a glob.\n\n"
           "Examples:\n"
           "  mpitrace pvar list 1234\n"
           "  mpitrace pvar read 1234 pml_ob1_unexpected_msgq_length\n"
           "  mpitrace pvar read --watch 1s --format json 1234 'mpitrace_calls_*'",
};

static bool print(const GString *text, GError **error)
{
    fwrite(text->str, 1, text->len, stdout);
    return (!fflush(stdout) && !ferror(stdout)) ||
           fail(error, "cannot write to stdout: %s", g_strerror(errno));
}

static bool list(const struct request *request, const struct registry *registry, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    (request->parsable ? pvar_output__parsable_list : pvar_output__list)(text, registry);
    return print(text, error);
}

/* The variables that were asked for, and those among them that were named in full. */
struct choice {
    GPtrArray *variables, *required;
};

static bool choose(struct choice *choice, const struct registry *registry, const char *word,
                   GError **error)
{
    bool matched = false, is_glob = strpbrk(word, "*?[");

    for (int i = 0; i < registry__count(registry); i++) {
        struct pvar *variable = registry__at(registry, i, NULL);

        if (fnmatch(word, variable->name, FNM_CASEFOLD))
            continue;
        matched = true;
        if (!g_ptr_array_find(choice->variables, variable, NULL))
            g_ptr_array_add(choice->variables, variable);
        if (!is_glob)
            g_ptr_array_add(choice->required, variable);
    }
    return matched || registry__find(registry, word, error);
}

static bool choose_all(struct choice *choice, const struct remote *remote, char **names,
                       GError **error)
{
    g_autofree char *joined = g_strjoinv(" ", names);
    g_auto(GStrv) words = g_strsplit_set(joined, ", \t\r\n", -1);

    for (char **word = words; *word; word++) {
        if (!**word || choose(choice, remote__registry(remote), *word, error))
            continue;
        if (remote__library_problem(remote) && !g_str_has_prefix(*word, OWN_FRAMEWORK))
            log__warning("%s", remote__library_problem(remote));
        return false;
    }
    return choice->variables->len || fail(error, "name a variable, or '*' for all");
}

static void clear_reading(gpointer reading)
{
    g_clear_pointer(&((struct reading *)reading)->values, g_array_unref);
}

static GArray *read_one(const struct request *request, const struct pvar *variable, GError **error)
{
    return pvar__read(variable, pvar__has_labels(variable) ? request->object : request->comm,
                      error);
}

/* What a glob matched may fail, with one warning for each cause, unless everything does. */
static bool read_once(const struct request *request, const struct choice *choice,
                      GHashTable *warned, GError **error)
{
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);

    g_array_set_clear_func(readings, clear_reading);
    for (guint i = 0; i < choice->variables->len; i++) {
        const struct pvar *variable = choice->variables->pdata[i];
        g_autoptr(GError) cause = NULL;
        struct reading reading = {variable, read_one(request, variable, &cause)};

        g_array_append_val(readings, reading);
        if (!cause)
            continue;
        if (causes->len + 1 == choice->variables->len ||
            g_ptr_array_find(choice->required, variable, NULL))
            return fail(error, "%s", cause->message);
        g_ptr_array_add(causes, g_strdup(cause->message));
    }
    for (guint i = 0; i < causes->len; i++) {
        if (g_hash_table_add(warned, g_strdup(causes->pdata[i])))
            log__warning("%s", (const char *)causes->pdata[i]);
    }
    (request->json ? pvar_output__json : pvar_output__text)(text, readings);
    if (request->observation_ns && !request->json)
        g_string_append_c(text, '\n');
    return print(text, error);
}

static bool read_variables(const struct request *request, const struct remote *remote,
                           GError **error)
{
    g_autoptr(GPtrArray) variables = g_ptr_array_new(), required = g_ptr_array_new();
    g_autoptr(GHashTable) warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct choice choice = {variables, required};

    if (!choose_all(&choice, remote, request->names, error) ||
        !read_once(request, &choice, warned, error))
        return false;
    while (request->observation_ns && !remote__wait_for_end(remote, request->observation_ns)) {
        g_autoptr(GError) cause = NULL;

        /* A rank takes MPI apart a moment before it exits. */
        if (!read_once(request, &choice, warned, &cause))
            return remote__wait_for_end(remote, SECOND_NS) || fail(error, "%s", cause->message);
    }
    return true;
}

static bool serve(const struct request *request, GError **error)
{
    bool done;

    if (!request->pid) {
        struct registry *registry = registry__new();

        figures__register(registry, NULL, NULL);
        done = list(request, registry, error);
        registry__free(registry);
        return done;
    }

    struct remote *remote = remote__new(request->pid, request->socket_path, error);

    if (!remote)
        return false;
    done = request->reading ? read_variables(request, remote, error)
                            : list(request, remote__registry(remote), error);
    if (!request->reading && remote__library_problem(remote))
        log__warning("%s", remote__library_problem(remote));
    remote__free(remote);
    return done;
}

int command_pvar(int argc, char **argv)
{
    const char *socket_path = g_getenv(SOCKET_VARIABLE);
    struct request request = {.socket_path = socket_path && *socket_path ? socket_path : NULL};
    g_autoptr(GError) error = NULL;

    if (argp_parse(&parser, argc, argv, 0, NULL, &request))
        return EXIT_USAGE;
    if (serve(&request, &error))
        return EXIT_SUCCESS;
    log__error("%s", error->message);
    return EXIT_FAILURE;
}
