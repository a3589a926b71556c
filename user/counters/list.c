#include "counters/list.h"

#include <string.h>

#include "base/log.h"
#include "base/spelling.h"
#include "counters/lookup.h"
#include "counters/presets.h"

#define SEPARATORS ",; \t\r\n{}"
#define MAX_NAME_BYTES 512

/* The next name, or NULL. Separators between a PMU's two slashes are part of it. */
static char *next_name(const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, SEPARATORS), *end = start;

    for (bool in_terms = false; *end && (in_terms || !strchr(SEPARATORS, *end)); end++)
        in_terms ^= *end == '/';
    *cursor = end;
    return end > start ? g_strndup(start, end - start) : NULL;
}

static bool same_event(const struct perf_event *a, const struct perf_event *b)
{
    return a->type == b->type && !memcmp(a->config, b->config, sizeof(a->config)) &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

static bool add_term(struct counter_list *list, struct counter_formula *counter,
                     const struct perf_event *event, u8 weight, GError **error)
{
    u32 index = 0;

    while (index < list->event_count && !same_event(&list->events[index], event))
        index++;
    if (index == MAX_COUNTER_EVENTS)
        return fail(error, "more than %d events are named; leave some out", MAX_COUNTER_EVENTS);
    list->events[index] = *event;
    list->event_count = MAX(list->event_count, index + 1);
    counter->weight[index] += weight;
    return true;
}

/* With no list, it only finds out whether the machine has every term. */
static bool add_formula(struct counter_list *list, struct counter_formula *counter,
                        const char *formula, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(formula, " + ", -1);

    for (char **term = terms; *term; term++) {
        const char *times = strchr(*term, '*');
        u8 weight = times ? g_ascii_strtoull(*term, NULL, 10) : 1;
        struct perf_event event;

        if (lookup__event(times ? times + 1 : *term, &event, NULL) != LOOKUP_FOUND ||
            (list && !add_term(list, counter, &event, weight, error)))
            return false;
    }
    return true;
}

static bool add_preset(struct counter_list *list, struct counter_formula *counter,
                       const struct preset *preset, GError **error)
{
    for (const char *const *formula = preset->formulas; *formula; formula++) {
        if (add_formula(NULL, NULL, *formula, NULL))
            return add_formula(list, counter, *formula, error);
    }
    counter->unavailable = g_intern_static_string("no event for it is known on this processor");
    return true;
}

static bool refuse(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    presets__list(names);
    lookup__list_names(names);
    g_ptr_array_add(names, NULL);

    const char *nearest = spelling__nearest(name, (const char *const *)names->pdata);

    if (nearest)
        return fail(error, "'%s' is no event; did you mean %s?", name, nearest);
    return fail(error,
                "'%s' is no event; try cycles, instructions, task-clock or page-faults, a set "
                "(ipc, cache, branch, flops, scan), or a name from `perf list`",
                name);
}

static bool add_event(struct counter_list *list, struct counter_formula *counter, const char *name,
                      GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct perf_event event;

    switch (lookup__event(name, &event, &cause)) {
    case LOOKUP_FOUND:
        return add_term(list, counter, &event, 1, error);
    case LOOKUP_LACKING:
        counter->unavailable = g_intern_string(cause->message);
        return true;
    case LOOKUP_INVALID:
        return fail(error, "'%s': %s", name, cause->message);
    default:
        return refuse(name, error);
    }
}

/* So that the report is the same however the name was typed. */
static const char *usual_spelling(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    g_autoptr(GRegex) label = g_regex_new("[/,] *name *= *'?([^,/']+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (g_regex_match(label, name, 0, &match)) {
        g_autofree char *given = g_match_info_fetch(match, 1);

        return g_intern_string(given);
    }
    presets__list(names);
    generic_events__list(names);
    sysfs_events__list(names);
    for (guint i = 0; i < names->len; i++) {
        if (!g_ascii_strcasecmp(name, names->pdata[i]) ||
            !g_ascii_strcasecmp(dashed, names->pdata[i]))
            return g_intern_string(names->pdata[i]);
    }
    return g_intern_string(name);
}

static bool has_counter(const struct counter_list *list, const char *name)
{
    for (u32 i = 0; i < list->counter_count; i++) {
        if (list->counters[i].name == name)
            return true;
    }
    return false;
}

static bool add_counter(struct counter_list *list, const char *name, GError **error)
{
    const struct preset *preset = presets__find(name);
    struct counter_formula counter = {0};

    if (strlen(name) > MAX_NAME_BYTES || !g_str_is_ascii(name))
        return fail(error, "an event's name must be plain ASCII, of at most %d characters",
                    MAX_NAME_BYTES);
    counter.name = usual_spelling(name);
    if (has_counter(list, counter.name))
        return true;
    if (list->counter_count == MAX_COUNTERS)
        return fail(error, "more than %d counters are named; leave some out", MAX_COUNTERS);
    if (!(preset ? add_preset(list, &counter, preset, error)
                 : add_event(list, &counter, name, error)))
        return false;
    list->counters[list->counter_count++] = counter;
    return true;
}

/* In {a,b}:u, the modifiers are those of each member that has none. The cursor is after a name. */
static char *with_group_modifiers(const char *name, const char *cursor)
{
    const char *brace = cursor + strcspn(cursor, "{}");
    bool is_pmu = g_str_has_suffix(name, "/");

    if (!g_str_has_prefix(brace, "}:") ||
        (!is_pmu && g_regex_match_simple("/|:[uk]+$", name, 0, 0)))
        return g_strdup(name);
    return g_strdup_printf("%s%s%.*s", name, is_pmu ? "" : ":", (int)strcspn(brace + 2, SEPARATORS),
                           brace + 2);
}

// NOLINTNEXTLINE(misc-no-recursion): a set holds no other set
bool counter_list__add(struct counter_list *list, const char *text, GError **error)
{
    if (!text[strspn(text, SEPARATORS)])
        return fail(error, "the list is empty; name events, as in cycles,page-faults");
    for (;;) {
        g_autofree char *name = next_name(&text);
        const char *set = name ? presets__find_set(name) : NULL;

        if (!name)
            return true;

        g_autofree char *member = with_group_modifiers(name, text);

        if (!(set && g_str_equal(name, member) ? counter_list__add(list, set, error)
                                               : add_counter(list, member, error)))
            return false;
        if (g_str_has_prefix(text, "}:"))
            text += 1 + strcspn(text + 1, SEPARATORS);
    }
}

void counter_list__drop_event(struct counter_list *list, u32 event, const char *reason)
{
    u32 later = --list->event_count - event;

    memmove(&list->events[event], &list->events[event + 1], later * sizeof(*list->events));
    for (u32 i = 0; i < list->counter_count; i++) {
        struct counter_formula *counter = &list->counters[i];

        if (counter->weight[event])
            counter->unavailable = reason;
        memmove(&counter->weight[event], &counter->weight[event + 1], later);
    }
}

void counter_list__name_user_only(struct counter_list *list, u32 events)
{
    for (u32 i = list->counter_count; i-- > 0;) {
        struct counter_formula *counter = &list->counters[i];
        g_autofree char *name =
            g_strconcat(counter->name, g_str_has_suffix(counter->name, "/") ? "u" : ":u", NULL);
        bool is_affected = false;

        for (u32 event = 0; event < list->event_count; event++)
            is_affected |= counter->weight[event] && events >> event & 1;
        if (is_affected && has_counter(list, g_intern_string(name)))
            memmove(counter, counter + 1, (--list->counter_count - i) * sizeof(*counter));
        else if (is_affected)
            counter->name = g_intern_string(name);
    }
}
