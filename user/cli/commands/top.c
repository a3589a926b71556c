#include <locale.h>
#include <ncurses.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/listing.h"
#include "cli/options/option_status.h"
#include "live/overview.h"
#include "live/tracers.h"

#define SHORTEST_INTERVAL_NS (100 * MILLISECOND_NS)
#define LONGEST_INTERVAL_NS (3600 * SECOND_NS)
#define OPTION_SOCKET 0x100

struct top {
    const char *socket_path;
    u64 interval_ns;
    guint64 rounds; /* of plain output; 0 for the full screen */
    GPtrArray *now, *before;
    int chosen, scrolled;
};

static const struct argp_option options[] = {
    {"interval", 'd', "TIME", 0, "The time between updates (default: 1s)", 0},
    {"count", 'n', "N", 0, "Print N plain updates and exit (default in a pipe: 1)", 0},
    {"socket", OPTION_SOCKET, "PATH", 0, "Ask the monitor that listens there", 0},
    {0},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct top *top = state->input;
    g_autoptr(GError) error = NULL;

    if (key == OPTION_SOCKET)
        top->socket_path = value;
    else if (key != 'n' && key != 'd')
        return ARGP_ERR_UNKNOWN;
    if (key == 'n' &&
        !g_ascii_string_to_unsigned(g_strstrip(value), 10, 1, G_MAXINT, &top->rounds, NULL))
        fail(&error, "--count takes a number above 0, not '%s'", value);
    if (key == 'd' && units__parse_duration(value, &top->interval_ns, &error) &&
        (top->interval_ns < SHORTEST_INTERVAL_NS || top->interval_ns > LONGEST_INTERVAL_NS))
        fail(&error, "--interval takes a time from 100ms to 1h");
    return option_status(error);
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .doc = "Watch the jobs that a monitor or another tracer has on this node.\n\n"
           "Examples:\n"
           "  mpitrace top\n"
           "  mpitrace top --count 10 --interval 5s > top.log\n\n"
           "Options:",
};

/* Connects anew each time, since tracers come and go. */
static bool update(struct top *top, GError **error)
{
    g_autoptr(tracers_t) tracers = tracers__connect(top->socket_path, error);

    if (!tracers)
        return false;
    g_clear_pointer(&top->before, g_ptr_array_unref);
    top->before = top->now;
    top->now = tracers__locate(tracers, STATUS_FIGURES, NULL);
    return true;
}

static void print_plainly(struct top *top, GError **error)
{
    for (guint64 round = 0; round < top->rounds && !ferror(stdout); round++) {
        g_autoptr(GString) text = g_string_new(round ? "\n" : "");

        g_usleep(top->interval_ns / 1000);
        if (!update(top, error))
            return;
        overview__write(text, top->now, top->before, -1);
        fputs(text->str, stdout);
        fflush(stdout);
    }
}

static void draw(struct top *top)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int jobs = (int)overview__write(text, top->now, top->before, -1);

    top->chosen = CLAMP(top->chosen, 0, MAX(jobs - 1, 0));
    overview__write(g_string_truncate(text, 0), top->now, top->before, top->chosen);

    g_auto(GStrv) rows = g_strsplit(text->str, "\n", -1);

    top->scrolled = CLAMP(top->scrolled, 0, MAX((int)g_strv_length(rows) - LINES, 0));
    erase();
    for (int y = 1; y < LINES && rows[top->scrolled + y - 1]; y++) {
        const char *row = rows[top->scrolled + y - 1];

        attrset(g_str_has_prefix(row, "  > ") ? A_BOLD : A_NORMAL);
        /* Inserting, unlike adding, cuts a line at the edge. */
        mvinsstr(y, 0, row);
    }
    attrset(A_REVERSE);
    mvinsstr(0, 0, " mpitrace top   Up/Down: job   PgUp/PgDn: scroll   q: quit ");
    refresh();
}

static void show_on_screen(struct top *top, GError **error)
{
    u64 due_ns = clock__now_ns() + MIN(top->interval_ns, SECOND_NS);

    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    curs_set(0);
    for (int key = 0; key != 'q' && key != 'Q' && isatty(STDIN_FILENO);) {
        u64 now_ns = clock__now_ns();

        if (now_ns >= due_ns) {
            if (!update(top, error))
                break;
            due_ns = now_ns + top->interval_ns;
        }
        draw(top);
        timeout((int)((due_ns - now_ns) / MILLISECOND_NS) + 1);
        key = getch();
        top->chosen += (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');
        top->scrolled += (LINES - 2) * ((key == KEY_NPAGE || key == ' ') - (key == KEY_PPAGE));
    }
    endwin();
}

int command_top(int argc, char **argv)
{
    struct top top = {.interval_ns = SECOND_NS};
    g_autoptr(GError) error = NULL;

    if (argp_parse(&parser, argc, argv, 0, NULL, &top))
        return EXIT_USAGE;
    setlocale(LC_CTYPE, "");
    if (!update(&top, &error))
        return listing__exit_status(error);
    if (!top.rounds && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
        g_strcmp0(g_getenv("TERM"), "dumb") && newterm(NULL, stdout, stdin)) {
        show_on_screen(&top, &error);
    } else {
        top.rounds = MAX(top.rounds, 1);
        print_plainly(&top, &error);
    }
    g_clear_pointer(&top.before, g_ptr_array_unref);
    g_ptr_array_unref(top.now);
    return listing__exit_status(error);
}
