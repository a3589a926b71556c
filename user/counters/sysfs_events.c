/* Events that the kernel describes in files: see its ABI pages on bus-event_source-devices. */
#include <linux/perf_event.h>
#include <string.h>

#include "base/log.h"
#include "counters/event.h"

#define DEVICES "/sys/bus/event_source/devices"
#define TRACEPOINTS "/sys/kernel/tracing/events"

/* PMUs that some machines have, so that their absence is no typing mistake. */
static const char *const common_pmus[] = {"cpu",     "cpu_*",   "msr",   "power*",
                                          "uncore*", "cstate*", "amd_*", "arm*_*"};

static char *read_text(const char *folder, const char *subfolder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, subfolder, name, NULL);
    char *text;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static bool parse_number(const char *text, u64 *number)
{
    char *end;

    *number = g_ascii_strtoull(text, &end, 0);
    return g_ascii_isdigit(*text) && !*end;
}

/* A format such as "config:0-7,32-35" says which bits take the value, lowest first. */
static bool set_bits(const char *format, u64 value, struct perf_event *event)
{
    char *cursor;
    u64 word = g_ascii_strtoull(format + strcspn(format, "123:"), &cursor, 10);

    while (word < CONFIG_WORDS && (*cursor == ':' || *cursor == ',')) {
        u64 first = g_ascii_strtoull(cursor + 1, &cursor, 10);
        u64 last = *cursor == '-' ? g_ascii_strtoull(cursor + 1, &cursor, 10) : first;

        for (u64 bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            event->config[word] = (event->config[word] & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return value == 0;
}

static bool apply_field(const char *pmu, const char *term, struct perf_event *event, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(term, "=", 2);
    const char *field = g_strstrip(sides[0]);
    g_autofree char *format = read_text(pmu, "format", field);
    struct perf_event raw;
    u64 value = 1;

    if (!strcmp(field, "name"))
        return true;
    if (!format && g_regex_match_simple("^config[12]?$", field, 0, 0))
        format = g_strconcat(field, ":0-63", NULL);
    if (!format && generic_events__find(field, &raw) == LOOKUP_FOUND && raw.type == PERF_TYPE_RAW) {
        event->config[0] = raw.config[0];
        return true;
    }
    if (!format)
        return fail(error, "%s has no event or field '%s'; `perf list` shows what it has", pmu,
                    field);
    if (sides[1] && !parse_number(g_strstrip(sides[1]), &value))
        return fail(error, "'%s' is not a number", sides[1]);
    return set_bits(format, value, event) || fail(error, "%s does not fit in %s", term, format);
}

static bool apply_terms(const char *pmu, const char *list, struct perf_event *event, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(list, ",", -1);

    for (char **term = terms; *term; term++) {
        g_autofree char *alias = read_text(pmu, "events", g_strstrip(*term));
        g_auto(GStrv) fields = g_strsplit(alias ?: *term, ",", -1);

        for (char **field = fields; *field; field++) {
            if (**field && !apply_field(pmu, *field, event, error))
                return false;
        }
    }
    return true;
}

static enum lookup find_in_pmu(const char *name, const char *terms, struct perf_event *event,
                               GError **error)
{
    g_autofree char *pmu = g_build_filename(DEVICES, name, NULL);
    g_autofree char *type = read_text(pmu, ".", "type"), *shared = read_text(pmu, ".", "cpumask");

    for (size_t i = 0; !type && i < G_N_ELEMENTS(common_pmus); i++) {
        if (g_pattern_match_simple(common_pmus[i], name)) {
            fail(error, "this machine has no PMU named %s", name);
            return LOOKUP_LACKING;
        }
    }
    if (!type)
        return LOOKUP_UNKNOWN;
    event->type = g_ascii_strtoull(type, NULL, 10);
    if (!apply_terms(pmu, terms, event, error))
        return LOOKUP_INVALID;
    if (!shared)
        return LOOKUP_FOUND;
    fail(error, "%s counts for several CPUs at once, so no share of it is a rank's", name);
    return LOOKUP_LACKING;
}

static enum lookup find_tracepoint(const char *name, struct perf_event *event)
{
    g_autofree char *folder = g_strdelimit(g_strdup(name), ":", '/');
    g_autofree char *id = strstr(name, "..") ? NULL : read_text(TRACEPOINTS, folder, "id");

    event->type = PERF_TYPE_TRACEPOINT;
    return id && parse_number(id, &event->config[0]) ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
}

static enum lookup find_in_any_pmu(const char *name, struct perf_event *event, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *ending = g_strdup_printf("/%s/", name);

    sysfs_events__list(names);
    for (guint i = 0; i < names->len; i++) {
        const char *listed = names->pdata[i];
        g_autofree char *pmu = g_strndup(listed, strcspn(listed, "/"));

        if (g_str_has_suffix(listed, ending))
            return find_in_pmu(pmu, name, event, error);
    }
    return LOOKUP_UNKNOWN;
}

enum lookup sysfs_events__find(const char *name, struct perf_event *event, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);

    if (!strchr(name, '/'))
        return strchr(name, ':') ? find_tracepoint(name, event)
                                 : find_in_any_pmu(name, event, error);
    if (!*parts[1] || (parts[2] && (*parts[2] || parts[3])))
        return LOOKUP_UNKNOWN;
    return find_in_pmu(parts[0], parts[1], event, error);
}

void sysfs_events__list(GPtrArray *names)
{
    g_autoptr(GDir) pmus = g_dir_open(DEVICES, 0, NULL);
    const char *pmu, *event;

    while (pmus && (pmu = g_dir_read_name(pmus))) {
        g_autofree char *path = g_build_filename(DEVICES, pmu, "events", NULL);
        g_autoptr(GDir) events = g_dir_open(path, 0, NULL);

        while (events && (event = g_dir_read_name(events))) {
            g_autofree char *name = g_strdup_printf("%s/%s/", pmu, event);

            if (!strchr(event, '.')) /* the others are units and scales */
                g_ptr_array_add(names, (char *)g_intern_string(name));
        }
    }
}
