#include "report/analysis/suppress.h"

#include "base/log.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/text_file.h"
#include "mpi/calls.h"
#include "report/analysis/figures.h"
#include "report/layout/finding_text.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_WARNINGS 10
#define MAX_LEARNED_NAMES 100
#define RULE_EXAMPLE "leak kind=datatype file=mesh.c:120"

enum key {
    KEY_KIND,
    KEY_CALL,
    KEY_FUNCTION,
    KEY_FILE,
    KEY_MODULE,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {"kind", "call", "function", "file", "module"};

struct rule {
    bool is_for_leaks;
    char *globs[KEY_COUNT]; /* in lower case; NULL matches all */
    guint64 line;           /* 0 matches all */
    char *origin;           /* "FILE:LINE" */
    bool was_used;
};

struct suppressions {
    GArray *rules;
    bool saw_leak_list;
    GPtrArray *kinds; /* of the records' handles, which include those of --pair */
};

static void clear_rule(void *element)
{
    for (int key = 0; key < KEY_COUNT; key++)
        g_free(((struct rule *)element)->globs[key]);
    g_free(((struct rule *)element)->origin);
}

struct suppressions *suppress__new(void)
{
    struct suppressions *suppressions = g_new0(struct suppressions, 1);

    suppressions->rules = g_array_new(FALSE, TRUE, sizeof(struct rule));
    g_array_set_clear_func(suppressions->rules, clear_rule);
    suppressions->kinds = g_ptr_array_new();
    return suppressions;
}

void suppress__free(struct suppressions *suppressions)
{
    g_array_unref(suppressions->rules);
    g_ptr_array_unref(suppressions->kinds);
    g_free(suppressions);
}

static const char *skip(const char *text, const char *characters)
{
    return text + strspn(text, characters);
}

static char *take_until(const char **text, const char *stops)
{
    const char *start = *text;

    *text += strcspn(start, stops);
    return g_strndup(start, *text - start);
}

/* Returns NULL if a quote is not closed. */
static char *take_value(const char **text)
{
    char quote[] = {**text, '\0'};

    if (*quote != '"' && *quote != '\'')
        return take_until(text, " \t,");
    if (!strchr(++*text, *quote))
        return NULL;

    char *value = take_until(text, quote);

    ++*text;
    return value;
}

static bool split_off_line(struct rule *rule, GError **error)
{
    char *colon = strrchr(rule->globs[KEY_FILE], ':');

    if (!colon)
        return true;
    *colon = '\0';
    return strcmp(colon + 1, "*") == 0 ||
           g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT32, &rule->line, NULL) ||
           fail(error, "'%s' is not a line number; write file=NAME or file=NAME:LINE", colon + 1);
}

static bool parse_condition(const char **text, struct rule *rule, GError **error)
{
    g_autofree char *name = take_until(text, " \t=");
    int key = 0;

    while (key < KEY_COUNT && strcmp(name, key_names[key]) != 0)
        key++;
    if (key == KEY_COUNT)
        return fail(error, "'%s' is not one of kind, call, function, file and module", name);
    if (rule->globs[key])
        return fail(error, "'%s' stands twice; write one rule for each", name);
    *text = skip(*text, " \t");
    if (**text != '=')
        return fail(error, "'%s' has no '='; write %s=PATTERN", name, name);
    *text = skip(*text + 1, " \t");
    rule->globs[key] = take_value(text);
    if (!rule->globs[key] || !*rule->globs[key])
        return fail(error, "the pattern for '%s' is empty or lacks its closing quote", name);
    return key != KEY_FILE || split_off_line(rule, error);
}

static bool is_at_end(const char **text)
{
    *text = skip(*text, " \t,");
    return **text == '\0' || **text == '#';
}

static bool parse_line(const char *text, const char *origin, GArray *rules, GError **error)
{
    if (is_at_end(&text))
        return true;

    g_autofree char *target = take_until(&text, " \t:");
    struct rule rule = {.is_for_leaks = strcmp(target, "leak") == 0};

    if (!rule.is_for_leaks && strcmp(target, "finding") != 0)
        return fail(error, "a rule starts with 'leak' or 'finding', as in: " RULE_EXAMPLE);
    text = skip(text, " \t:");
    if (is_at_end(&text))
        return fail(error, "the rule has no condition; to match everything, add kind=*");
    do {
        if (!parse_condition(&text, &rule, error)) {
            clear_rule(&rule);
            return false;
        }
    } while (!is_at_end(&text));
    rule.origin = g_strdup(origin);
    g_array_append_val(rules, rule);
    return true;
}

bool suppress__load(struct suppressions *suppressions, const char *path, GError **error)
{
    g_auto(GStrv) lines = text_file__lines(path, "the suppression file", MAX_FILE_BYTES, error);

    for (unsigned i = 0; lines && lines[i]; i++) {
        g_autofree char *line = g_ascii_strdown(lines[i], -1);
        g_autofree char *origin = g_strdup_printf("%s:%u", path, i + 1);

        if (!parse_line(line, origin, suppressions->rules, error)) {
            g_prefix_error(error, "%s: ", origin);
            return false;
        }
    }
    return lines != NULL;
}

static bool matches(const char *glob, const char *text)
{
    if (!glob || strcmp(glob, "*") == 0)
        return true;
    if (!text)
        return false;

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *lower = g_ascii_strdown(valid, -1);
    g_autofree char *valid_glob = g_utf8_make_valid(glob, -1);

    return g_pattern_match_simple(valid_glob, lower);
}

/* As in --only, the prefix may be left out. */
static bool matches_call(const char *glob, const char *call)
{
    return matches(glob, call) ||
           (call && g_str_has_prefix(call, "MPI_") && matches(glob, call + strlen("MPI_")));
}

/* The whole path, or what follows any of its slashes. */
static bool matches_path(const char *glob, const char *path)
{
    while (!matches(glob, path)) {
        path = path ? strchr(path, '/') : NULL;
        if (!path)
            return false;
        path++;
    }
    return true;
}

/* A C++ function also answers to its name without the parameters. */
static bool matches_function(const char *glob, const char *function)
{
    const char *parameters = function ? strrchr(function, '(') : NULL;
    g_autofree char *name = parameters ? g_strndup(function, parameters - function) : NULL;

    return matches(glob, function) || matches(glob, name);
}

static bool matches_frame(const struct rule *rule, const struct frame *frame)
{
    return (!rule->line || rule->line == frame->line) &&
           matches_function(rule->globs[KEY_FUNCTION], frame->function) &&
           matches_path(rule->globs[KEY_FILE], frame->file) &&
           matches_path(rule->globs[KEY_MODULE], frame->module);
}

static bool matches_stack(const struct rule *rule, const struct stack *stack)
{
    if (!stack)
        return matches_frame(rule, &(struct frame){0});
    for (u32 i = 0; i < stack->depth; i++)
        if (matches_frame(rule, &stack->frames[i]))
            return true;
    return false;
}

static bool is_suppressed(const GArray *rules, bool is_leak, const char *kind, const char *call,
                          const struct stack *stack)
{
    bool any = false;

    FOR_EACH_ELEMENT (struct rule, rule, rules)
        if ((!any || !rule->was_used) && rule->is_for_leaks == is_leak &&
            matches(rule->globs[KEY_KIND], kind) && matches_call(rule->globs[KEY_CALL], call) &&
            matches_stack(rule, stack))
            any = rule->was_used = true;
    return any;
}

static void apply_to_rank(const GArray *rules, struct rank *rank, struct record *record)
{
    guint kept = 0;

    FOR_EACH_ELEMENT (struct leak, leak, rank->leaks) {
        if (leak__is_reportable(leak, rank) &&
            is_suppressed(rules, true, leak->kind, leak->call, leak->stack))
            record->suppressed_leaks = capped_sum(record->suppressed_leaks, leak->count);
        else
            g_array_index(rank->leaks, struct leak, kept++) = *leak;
    }
    g_array_set_size(rank->leaks, kept);

    kept = 0;
    FOR_EACH_ELEMENT (struct finding, finding, rank->findings) {
        if (is_suppressed(rules, false, finding->kind, finding->call, finding->stack))
            record->suppressed_findings = capped_sum(record->suppressed_findings, finding->count);
        else
            g_array_index(rank->findings, struct finding, kept++) = *finding;
    }
    g_array_set_size(rank->findings, kept);
}

static void learn(GPtrArray *names, const char *name)
{
    if (name && names->len < MAX_LEARNED_NAMES && !g_ptr_array_find(names, name, NULL))
        g_ptr_array_add(names, (char *)name);
}

void suppress__apply(struct suppressions *suppressions, struct record *record)
{
    suppressions->saw_leak_list |= record->leaks_listed;
    for (guint i = 0; i < record->ranks->len && suppressions->rules->len; i++) {
        struct rank *rank = record->ranks->pdata[i];

        FOR_EACH_ELEMENT (struct handle_use, use, rank->handles)
            learn(suppressions->kinds, use->kind);
        apply_to_rank(suppressions->rules, rank, record);
    }
}

/* Ends in NULL. A kind that --pair made is named after its call. */
static GPtrArray *known_names(const struct suppressions *suppressions, const struct rule *rule,
                              enum key key)
{
    GPtrArray *names = g_ptr_array_new();

    for (unsigned id = 1; key == KEY_CALL && id < FIRST_UNLISTED_ID; id++)
        if (call_table[id].name)
            g_ptr_array_add(names, (char *)call_table[id].name);
    for (int kind = HANDLE_REQUEST; key == KEY_KIND && rule->is_for_leaks && kind < HANDLE_PAIR;
         kind++)
        g_ptr_array_add(names, (char *)calls__handle_kind_name(kind));
    if (rule->is_for_leaks)
        g_ptr_array_extend(names, suppressions->kinds, NULL, NULL);
    else if (key == KEY_KIND)
        finding_text__add_finding_kinds(names);
    g_ptr_array_add(names, NULL);
    return names;
}

/* A new string, or NULL if the rule's pattern fits some name. */
static char *explain_unknown_name(const struct suppressions *suppressions, const struct rule *rule,
                                  enum key key)
{
    g_autoptr(GPtrArray) known = known_names(suppressions, rule, key);
    const char *const *names = (const char *const *)known->pdata, *glob = rule->globs[key];

    for (size_t i = 0; names[i]; i++)
        if (matches_call(glob, names[i]))
            return NULL;

    g_autofree char *prefixed = g_strconcat(key == KEY_CALL ? "MPI_" : "", glob, NULL);
    const char *nearest =
        spelling__nearest(g_str_has_prefix(glob, "mpi_") ? glob : prefixed, names);

    return g_strdup_printf(": there is no %s '%s'%s%s%s", key_names[key], glob,
                           nearest ? "; did you mean " : "", nearest ?: "", nearest ? "?" : "");
}

void suppress__warn_of_unused(const struct suppressions *suppressions)
{
    unsigned unused = 0;

    FOR_EACH_ELEMENT (struct rule, rule, suppressions->rules) {
        if (rule->was_used)
            continue;

        g_autofree char *cause = explain_unknown_name(suppressions, rule, KEY_KIND)
                                     ?: explain_unknown_name(suppressions, rule, KEY_CALL);
        g_autofree char *printable = text__printable(cause ?: "");

        /* Without --leaks, a sound rule for leaks had nothing to match. */
        if ((cause || !rule->is_for_leaks || suppressions->saw_leak_list) &&
            unused++ < MAX_WARNINGS)
            log__warning("%s: the rule matched nothing%s", rule->origin, printable);
    }
    if (unused > MAX_WARNINGS)
        log__warning("%u more rules matched nothing", unused - MAX_WARNINGS);
}
