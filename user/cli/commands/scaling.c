#include <argp.h>
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/report_output.h"
#include "cli/options/option_status.h"
#include "report/report.h"
#include "report/scaling/formats.h"
#include "report/symbols/late_lines.h"

enum {
    OPTION_STRONG = 0x100,
    OPTION_WEAK
};

struct request {
    scaling_writer *write;
    const char *output_path; /* NULL for stdout */
    bool is_weak;
    char **paths;
};

static const struct argp_option options[] = {
    {"format", 'f', "FORMAT", 0, "text (the default), json or html", 0},
    {"output", 'o', "FILE", 0,
     "Write to FILE instead of stdout; without --format, its ending sets the format", 0},
    {"strong", OPTION_STRONG, NULL, 0, "All runs solved the same problem (the default)", 0},
    {"weak", OPTION_WEAK, NULL, 0, "The problem grew in step with the number of ranks", 0},
    {0},
};

/* NULL for a format that only a report has. */
static scaling_writer *writer_of(const struct report_format *format)
{
    if (format == report__find_format("text", NULL))
        return scaling__write_text;
    if (format == report__find_format("json", NULL))
        return scaling__write_json;
    return format == report__find_format("html", NULL) ? scaling__write_html : NULL;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct request *request = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case 'f':
        request->write = writer_of(report__find_format(value, NULL));
        if (!request->write)
            fail(&error, "scaling has no format '%s'; choose from text, json, html", value);
        break;
    case 'o':
        request->output_path = strcmp(value, "-") == 0 ? NULL : value;
        break;
    case OPTION_STRONG:
    case OPTION_WEAK:
        request->is_weak = key == OPTION_WEAK;
        break;
    case ARGP_KEY_ARGS:
        request->paths = &state->argv[state->next];
        break;
    case ARGP_KEY_END:
        request->write = request->write ?: writer_of(report__format_of_file(request->output_path));
        if (!request->write)
            fail(&error,
                 "scaling has no format for a name like %s; add --format text, json or html",
                 request->output_path);
        break;
    case ARGP_KEY_NO_ARGS:
        fail(&error, "name the runs, as records or directories of records");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "RECORD-OR-DIR...",
    .doc =
        "Show the speed-up and efficiency of runs of different sizes, and the MPI functions, call "
        "sites and code that do not scale. A directory may hold several jobs, and jobs of one "
        "size count as repeats. Needs no root.\n\n"
        "Examples:\n"
        "  mpitrace scaling n1.mpitrace n2.mpitrace n4.mpitrace\n"
        "  mpitrace scaling --weak -o scaling.html runs/\n\n"
        "Options:",
};

static bool make_study(const struct request *request, GError **error)
{
    g_autoptr(merge_t) merge = merge__new(request->paths, error);
    g_autoptr(output_t) output = NULL;

    if (!merge || !report_output__open(request->output_path, merge, &output, error))
        return false;

    g_autoptr(GPtrArray) records = merge__load_all(merge, error);

    if (!records)
        return false;
    FOR_EACH (struct record, record, records)
        late_lines__add(record);

    g_autoptr(scaling_t) scaling = scaling__new(records, request->is_weak, error);

    if (!scaling)
        return false;
    if (merge__skipped(merge))
        g_ptr_array_add(scaling->notes, merge__describe_skipped(merge));
    request->write(output ? output__stream(output) : stdout, scaling);
    return report_output__finish(output, error);
}

int command_scaling(int argc, char **argv)
{
    struct request request = {0};
    g_autoptr(GError) error = NULL;

    if (argp_parse(&parser, argc, argv, 0, NULL, &request) != 0)
        return EXIT_USAGE;
    /* So that a limit on file size gives an error message, not a core dump. */
    signal(SIGXFSZ, SIG_IGN);
    if (!make_study(&request, &error)) {
        log__error("%s", error->message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
