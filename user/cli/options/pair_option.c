#include "cli/options/pair_option.h"

#include <string.h>

#include "base/log.h"

#define FUNCTION_PATTERN "\\s*([\\w.$]+)\\s*(?:[=@:]\\s*(\\*?)\\s*(ret|return|(?:arg)?\\d+))?\\s*"

/* The function's name is match group first, and the two after it say where the handle is. */
static bool read_function(const GMatchInfo *match, int first, u8 default_position,
                          struct pair_function *function, GError **error)
{
    g_autofree char *name = g_match_info_fetch(match, first);
    g_autofree char *star = g_match_info_fetch(match, first + 1);
    g_autofree char *where = g_match_info_fetch(match, first + 2);
    const char *digits = where ? strpbrk(where, "0123456789") : NULL;
    guint64 position = where && *where ? RESULT_POSITION : default_position;

    if (digits && !g_ascii_string_to_unsigned(digits, 10, 1, RESULT_POSITION - 1, &position, NULL))
        return fail(error, "%s has no %s; arguments count from arg1 to arg%d", name, where,
                    RESULT_POSITION - 1);
    *function = (struct pair_function){g_intern_string(name), position, !star || !*star};
    return true;
}

bool pair_option__parse(const char *text, struct capture_options *options, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*([^:]+?)\\s*:" FUNCTION_PATTERN "," FUNCTION_PATTERN "$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    struct pair pair = {0};

    if (options->pair_count == MAX_PAIRS)
        return fail(error, "at most %d can be tracked at once", MAX_PAIRS);
    if (!g_regex_match(form, text, 0, &match))
        return fail(error, "'%s' is not like libc:fopen,fclose or libc:posix_memalign=*arg1,free",
                    text);
    if (!read_function(match, 2, RESULT_POSITION, &pair.make, error) ||
        !read_function(match, 5, 1, &pair.free, error))
        return false;
    if (pair.free.position == RESULT_POSITION)
        return fail(error, "%s must take the handle as an argument, such as arg1", pair.free.name);
    if (pair.make.name == pair.free.name)
        return fail(error, "%s cannot both make and free the handle", pair.make.name);
    for (u32 i = 0; i < options->pair_count; i++) {
        const struct pair *other = &options->pairs[i];

        if (other->make.name == pair.make.name || other->free.name == pair.free.name)
            return fail(error, "'%s' repeats a function; each can be in only one", text);
    }

    g_autofree char *path = g_match_info_fetch(match, 1);
    g_autofree char *library = g_path_get_basename(path);

    pair.library = g_intern_string(library);
    options->pairs[options->pair_count++] = pair;
    return true;
}
