#include "monitor/config.h"

#include <netdb.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/kernel/selection.h"
#include "live/monitor_protocol.h"

#define DAY_NS (86400 * SECOND_NS)
#define SHORTEST_INTERVAL_NS (100 * MILLISECOND_NS)
#define MAX_USER_RUNS 1024
#define LEAST_TRACER_BYTES (256 << 20)

enum {
    KEY_DIR = 0x200,
    KEY_MAX_AGE,
    KEY_MAX_SIZE,
    KEY_INTERVAL,
    KEY_LISTEN,
    KEY_SOCKET,
    KEY_OVERHEAD,
    KEY_LEAKS,
    KEY_USER_OVERHEAD,
    KEY_USER_EXACT,
    KEY_USER_RUNS,
    KEY_USER_TRACERS,
    KEY_TRACERS,
    KEY_TRACER_MEMORY,
    KEY_DENIED,
    KEY_SPLIT_EVENTS,
    KEY_USER_SHARE,
};

const struct argp_option config_options[] = {
    {"dir", KEY_DIR, "DIR", 0, "Write each job's record in DIR", 1},
    {"max-age", KEY_MAX_AGE, "TIME", 0, "Delete this node's records after TIME (default 30d)", 1},
    {"max-size", KEY_MAX_SIZE, "SIZE", 0, "Keep this node's records within SIZE (default 1G)", 1},
    {"interval", KEY_INTERVAL, "TIME", 0, "Save running jobs every TIME (default 10s)", 1},
    {"listen", KEY_LISTEN, "[ADDR:]PORT", 0, "Serve /metrics; on loopback if there is no ADDR", 2},
    {"socket", KEY_SOCKET, "PATH", 0, "Serve users at PATH (default " DEFAULT_MONITOR_SOCKET ")",
     2},
    {"overhead", KEY_OVERHEAD, "PCT", 0, "Keep probes within PCT% of a rank's time (default 1)", 3},
    {"leaks", KEY_LEAKS, "yes|no", OPTION_ARG_OPTIONAL,
     "List every job's leaks, which can cost more than --overhead (default no)", 3},
    {"max-user-overhead", KEY_USER_OVERHEAD, "PCT", 0,
     "The most that a user's `run` may ask for (default 10)", 4},
    {"allow-user-exact", KEY_USER_EXACT, "yes|no", 0,
     "Whether users may ask for --exact (default yes)", 4},
    {"max-user-runs", KEY_USER_RUNS, "N", 0,
     "How many runs one user may have at a time (default 256)", 4},
    {"max-user-share", KEY_USER_SHARE, "PCT", 0,
     "How much of the room that others leave in a shared map one user may take (default 50)", 4},
    {"max-user-tracers", KEY_USER_TRACERS, "N", 0,
     "How many tracers of their own one user may have, for attach, --trace and the like (default "
     "4)",
     5},
    {"max-tracers", KEY_TRACERS, "N", 0,
     "How many such tracers all users together may have (default 32)", 5},
    {"max-tracer-memory", KEY_TRACER_MEMORY, "SIZE", 0,
     "The most heap for each such tracer (default 1G)", 5},
    {"deny-user-options", KEY_DENIED, "LIST", 0,
     "Refuse these to users, as in attach,trace,event (default none)", 5},
    {"allow-user-cpu-counters", KEY_SPLIT_EVENTS, "yes|no", 0,
     "Whether a user's -e may take hardware counters on every CPU, to split them by call (default "
     "no)",
     5},
    {0},
};

void config__init(struct monitor_config *config)
{
    *config = (struct monitor_config){
        .capture = {.traces_node = true,
                    .user_share = 50,
                    .budget_percent = 1,
                    .stack_depth = 1,
                    .pcontrol = PCONTROL_IPM,
                    .interval_ns = 10 * SECOND_NS},
        .socket_path = g_strdup(DEFAULT_MONITOR_SOCKET),
        .max_age_ns = 30 * DAY_NS,
        .max_bytes = 1 << 30,
        .users = {.budget_percent = 10, .exact = true, .memory_bytes = 1 << 30},
        .user_runs = 256,
        .user_tracers = 4,
        .tracers = 32,
    };
    selection__set_default(&config->capture);
}

void config__clear(struct monitor_config *config)
{
    g_free(config->directory);
    g_free(config->socket_path);
    g_free(config->listen_text);
}

const char *config__name(int key)
{
    const struct argp_option *option = config_options;

    while (option->name && option->key != key)
        option++;
    return option->name;
}

static bool parse_switch(const char *text, bool *on, GError **error)
{
    *on = g_regex_match_simple("^(yes|true|on|1)$", text, G_REGEX_CASELESS, 0);
    return *on || g_regex_match_simple("^(no|false|off|0)$", text, G_REGEX_CASELESS, 0) ||
           fail(error, "'%s' is neither yes nor no", text);
}

static bool parse_size(const char *text, u64 *bytes, GError **error)
{
    static const char units[] = "bkmgt";
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d+(?:\\.\\d+)?) *(?|([kmgt])(?:i?b)?|(b?))$",
                                               text, G_REGEX_CASELESS, 0);
    double number = 0;

    if (g_strv_length(parts) >= 3) {
        const char *unit = *parts[2] ? strchr(units, g_ascii_tolower(*parts[2])) : units;

        number = g_ascii_strtod(parts[1], NULL) * (double)(1ULL << 10 * (unit - units));
    }
    if (number < 1 || number > 0x1p60)
        return fail(error, "'%s' is not a size; write one like 500M or 2G", text);
    *bytes = (u64)number;
    return true;
}

/* A name is not accepted, since the monitor must start whether or not DNS answers. */
static bool parse_address(const char *text, struct sockaddr_storage *address, GError **error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    g_autofree char *host = g_strndup(text, colon ? colon - text : 0);
    struct addrinfo *found;

    g_strstrip(g_strdelimit(host, "[]", ' '));
    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL) ||
        getaddrinfo(*host && g_ascii_strcasecmp(host, "localhost") ? host : "127.0.0.1", port,
                    &hints, &found))
        return fail(error, "'%s' is no port or address; write 9464, 10.0.0.5:9464 or [::1]:9464",
                    text);
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool set_text(char **member, const char *text, GError **error)
{
    g_free(*member);
    *member = g_strdup(text);
    return *text || fail(error, "the path is empty");
}

static bool parse_count(const char *text, unsigned *count, GError **error)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(text, 10, 0, MAX_USER_RUNS, &number, NULL))
        return fail(error, "'%s' is not a whole number from 0 to %d", text, MAX_USER_RUNS);
    *count = number;
    return true;
}

static bool parse_share(const char *text, u8 *share, GError **error)
{
    double percent;

    if (!units__parse_percent(text, &percent, NULL) || percent < 1 || percent > 100)
        return fail(error, "'%s' is not a percentage from 1 to 100", text);
    *share = (u8)percent % 100;
    return true;
}

static bool parse_option_names(const char *text, u32 *bits, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", \t", -1);
    g_autofree char *known = g_strjoinv(", ", (char **)user_option_names);

    *bits = 0;
    for (char **word = words; *word; word++) {
        const char *name = *word + strspn(*word, "-");
        int index = 0;

        while (user_option_names[index] && g_ascii_strcasecmp(name, user_option_names[index]))
            index++;
        if (user_option_names[index])
            *bits |= 1U << index;
        else if (**word && g_ascii_strcasecmp(name, "none"))
            return fail(error, "'%s' is not one of %s", *word, known);
    }
    return true;
}

bool config__set(struct monitor_config *config, int key, const char *value, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(value ?: "yes"));

    switch (key) {
    case KEY_DIR:
        return set_text(&config->directory, value, error);
    case KEY_SOCKET:
        return set_text(&config->socket_path, value, error);
    case KEY_LISTEN:
        return parse_address(text, &config->listen_address, error) &&
               set_text(&config->listen_text, text, error);
    case KEY_MAX_AGE:
        return units__parse_duration(text, &config->max_age_ns, error);
    case KEY_MAX_SIZE:
        return parse_size(text, &config->max_bytes, error);
    case KEY_INTERVAL:
        return units__parse_duration(text, &config->capture.interval_ns, error) &&
               (config->capture.interval_ns >= SHORTEST_INTERVAL_NS ||
                fail(error, "'%s' is too short; give 100ms or more", text));
    case KEY_OVERHEAD:
        return units__parse_percent(text, &config->capture.budget_percent, error);
    case KEY_LEAKS:
        return parse_switch(text, &config->capture.leaks, error);
    case KEY_USER_OVERHEAD:
        return units__parse_percent(text, &config->users.budget_percent, error);
    case KEY_USER_EXACT:
        return parse_switch(text, &config->users.exact, error);
    case KEY_USER_SHARE:
        return parse_share(text, &config->capture.user_share, error);
    case KEY_USER_TRACERS:
        return parse_count(text, &config->user_tracers, error);
    case KEY_TRACERS:
        return parse_count(text, &config->tracers, error);
    case KEY_TRACER_MEMORY:
        return parse_size(text, &config->users.memory_bytes, error) &&
               (config->users.memory_bytes >= LEAST_TRACER_BYTES ||
                fail(error, "'%s' is too little; give 256M or more", text));
    case KEY_DENIED:
        return parse_option_names(text, &config->users.denied, error);
    case KEY_SPLIT_EVENTS:
        return parse_switch(text, &config->users.splits_hardware_events, error);
    default:
        return parse_count(text, &config->user_runs, error);
    }
}
