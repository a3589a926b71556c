#include "base/hostlist.h"

#include <stdbool.h>

#define MAX_NAME_BYTES 255
#define MAX_DIGITS 9

/* Replaces each name by one for each of the endings. */
static bool multiply(GPtrArray **names, const GPtrArray *endings)
{
    g_autoptr(GPtrArray) stems = g_steal_pointer(names);

    *names = g_ptr_array_new_with_free_func(g_free);
    if ((guint64)stems->len * endings->len > HOSTLIST_MAX_HOSTS)
        return false;
    for (guint i = 0; i < stems->len; i++)
        for (guint j = 0; j < endings->len; j++)
            g_ptr_array_add(*names, g_strconcat(stems->pdata[i], endings->pdata[j], NULL));
    return true;
}

/* "7" or "01-03", whose first number gives the width. */
static bool add_range(GPtrArray *numbers, const char *range)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    guint64 first, last;

    if (!ends[0] || strlen(ends[0]) > MAX_DIGITS ||
        !g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT32, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, G_MAXINT32, &last, NULL) ||
        numbers->len + (last - first) >= HOSTLIST_MAX_HOSTS)
        return false;
    for (guint64 number = first; number <= last; number++)
        g_ptr_array_add(numbers, g_strdup_printf("%0*u", (int)strlen(ends[0]), (unsigned)number));
    return true;
}

/* Reads plain text, or numbers in brackets. Returns where it ends, or NULL. */
static const char *read_part(const char *text, GPtrArray *endings)
{
    size_t length = strcspn(text, *text == '[' ? "]" : "[,");
    g_autofree char *part = g_strndup(text, length);

    if (*text != '[') {
        g_ptr_array_add(endings, g_steal_pointer(&part));
        return text + length;
    }

    g_auto(GStrv) ranges = g_strsplit(part + 1, ",", -1);

    for (char **range = ranges; *range; range++)
        if (!add_range(endings, *range))
            return NULL;
    return text[length] && endings->len ? text + length + 1 : NULL;
}

static const char *read_entry(const char *text, GPtrArray *hosts)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(""));
    while (*text && *text != ',') {
        g_autoptr(GPtrArray) endings = g_ptr_array_new_with_free_func(g_free);

        text = read_part(text, endings);
        if (!text || strlen(names->pdata[0]) + strlen(endings->pdata[0]) > MAX_NAME_BYTES ||
            !multiply(&names, endings))
            return NULL;
    }
    g_ptr_array_extend_and_steal(hosts, g_steal_pointer(&names));
    return hosts->len <= HOSTLIST_MAX_HOSTS ? text : NULL;
}

GPtrArray *hostlist__expand(const char *list)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);

    while (list && *list)
        list = *list == ',' ? list + 1 : read_entry(list, hosts);
    return list ? g_steal_pointer(&hosts) : NULL;
}
