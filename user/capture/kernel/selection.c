#include "capture/kernel/selection.h"

#include <string.h>

#include "base/log.h"
#include "base/spelling.h"
#include "buffers/checker.h"
#include "mpi/calls.h"

#define UNLISTED FIRST_UNLISTED_ID

static enum call_class class_of(unsigned function)
{
    return function < UNLISTED ? call_table[function].rule.class : CLASS_OTHER;
}

void selection__set_default(struct capture_options *options)
{
    for (unsigned function = 0; function <= UNLISTED; function++)
        options->only[function] = class_of(function) != CLASS_LOCAL;
}

/* word is in lower case. */
static bool matches(const char *word, unsigned function)
{
    enum call_class class = class_of(function);

    if (!strcmp(word, "all") || !strcmp(word, calls__class_name(class)))
        return true;
    if (function == UNLISTED || !call_table[function].name)
        return false;

    g_autofree char *name = g_ascii_strdown(call_table[function].name, -1);

    return g_pattern_match_simple(word, name) ||
           g_pattern_match_simple(word, strchr(name, '_') + 1);
}

static bool refuse_word(const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *prefixed = g_strconcat("MPI_", word, NULL);

    for (int class = 0; class < CLASS_COUNT; class ++)
        g_ptr_array_add(names, (char *)calls__class_name(class));
    g_ptr_array_add(names, NULL);

    g_autofree char *classes = g_strjoinv(", ", (char **)names->pdata);

    g_ptr_array_set_size(names, CLASS_COUNT);
    for (unsigned function = 0; function < UNLISTED; function++) {
        if (call_table[function].name)
            g_ptr_array_add(names, (char *)call_table[function].name);
    }
    g_ptr_array_add(names, NULL);

    const char *const *known = (const char *const *)names->pdata;
    const char *nearest = spelling__nearest(word, known) ?: spelling__nearest(prefixed, known);

    if (nearest)
        return fail(error, "'%s' is no MPI function or class; did you mean %s?", word, nearest);
    return fail(error, "'%s' is no MPI function or class; the classes are %s and all", word,
                classes);
}

bool selection__apply(struct capture_options *options, const char *list, bool selected,
                      GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(list, ",; \t\r\n", -1);
    bool any = false;

    for (char **typed = words; *typed; typed++) {
        g_autofree char *word = g_ascii_strdown(*typed, -1);
        bool matched = false;

        if (!*word)
            continue;
        for (unsigned function = 0; function <= UNLISTED; function++) {
            if (matches(word, function)) {
                options->only[function] = selected;
                matched = true;
            }
        }
        if (!matched)
            return refuse_word(*typed, error);
        any = true;
    }
    return any || fail(error, "the list is empty; name functions or classes, as in MPI_Send,io");
}

static bool tracks_handles(const struct call_rule *rule)
{
    return rule->made_kind || rule->freed_kind || rule->position[ROLE_NEW_REQUEST] ||
           (rule->action >= ACTION_COMPLETE && rule->action <= ACTION_CANCEL) ||
           rule->action == ACTION_TYPE_ENVELOPE || rule->action == ACTION_PCONTROL;
}

bool selection__is_essential(const struct capture_options *options, unsigned function)
{
    return class_of(function) == CLASS_INIT ||
           (options->check_buffers && function < UNLISTED && checker__needs(function)) ||
           (options->leaks && function < UNLISTED && tracks_handles(&call_table[function].rule));
}

bool selection__has(const struct capture_options *options, unsigned function)
{
    return options->only[MIN(function, UNLISTED)] || selection__is_essential(options, function);
}

void selection__list_unprobed(const struct capture_options *options, GPtrArray *names)
{
    for (enum call_class class = 0; class < CLASS_COUNT; class ++) {
        g_autoptr(GPtrArray) left_out = g_ptr_array_new();
        g_autoptr(GPtrArray) kept = g_ptr_array_new();

        for (unsigned function = 0; function < UNLISTED; function++) {
            if (call_table[function].name && class_of(function) == class)
                g_ptr_array_add(selection__has(options, function) ? kept : left_out,
                                (char *)g_intern_static_string(call_table[function].name));
        }
        if (left_out->len <= kept->len) {
            g_ptr_array_extend(names, left_out, NULL, NULL);
            continue;
        }

        g_autoptr(GString) name = g_string_new(calls__class_name(class));

        for (guint i = 0; i < kept->len; i++)
            g_string_append_printf(name, "%s%s", i ? " " : " except ", (char *)kept->pdata[i]);
        g_ptr_array_add(names, (char *)g_intern_string(name->str));
    }
}
