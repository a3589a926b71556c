#include "report/suppress.h"

#include "base/log.h"
#include "base/text_file.h"
#include "report/figures.h"

#define MAX_FILE_BYTES (1 << 20)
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
};

struct suppressions {
    GArray *rules;
};

static void clear_rule(void *element)
{
    for (int key = 0; key < KEY_COUNT; key++)
        g_free(((struct rule *)element)->globs[key]);
}

struct suppressions *suppress__new(void)
{
    struct suppressions *suppressions = g_new(struct suppressions, 1);

    suppressions->rules = g_array_new(FALSE, TRUE, sizeof(struct rule));
    g_array_set_clear_func(suppressions->rules, clear_rule);
    return suppressions;
}

void suppress__free(struct suppressions *suppressions)
{
    g_array_unref(suppressions->rules);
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

static bool parse_line(const char *text, GArray *rules, GError **error)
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
    g_array_append_val(rules, rule);
    return true;
}

bool suppress__load(struct suppressions *suppressions, const char *path, GError **error)
{
    g_auto(GStrv) lines = text_file__lines(path, "the suppression file", MAX_FILE_BYTES, error);

    for (unsigned i = 0; lines && lines[i]; i++) {
        g_autofree char *line = g_ascii_strdown(lines[i], -1);

        if (!parse_line(line, suppressions->rules, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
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
    FOR_EACH_ELEMENT (struct rule, rule, rules)
        if (rule->is_for_leaks == is_leak && matches(rule->globs[KEY_KIND], kind) &&
            matches(rule->globs[KEY_CALL], call) && matches_stack(rule, stack))
            return true;
    return false;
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

void suppress__apply(const struct suppressions *suppressions, struct record *record)
{
    for (guint i = 0; i < record->ranks->len; i++)
        apply_to_rank(suppressions->rules, record->ranks->pdata[i], record);
}
