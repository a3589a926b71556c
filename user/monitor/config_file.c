/* Lines of "key = value". GKeyFile would do, but its errors name no line. */
#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/spelling.h"
#include "monitor/config.h"

#define MAX_CONFIG_BYTES (64 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct argp_option *find_option(const char *typed, GError **error)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    const char *nearest;

    for (const struct argp_option *option = config_options; option->name; option++) {
        if (!strcmp(option->name, name))
            return option;
        g_ptr_array_add(names, (char *)option->name);
    }
    nearest = spelling__nearest(name, (const char *const *)names->pdata);
    if (nearest)
        fail(error, "there is no setting '%s'; did you mean '%s'?", typed, nearest);
    else
        fail(error, "there is no setting '%s'; `mpitrace monitor --help` lists them", typed);
    return NULL;
}

/* Takes off quotes, and a comment that follows a blank. */
static char *bare_value(char *value, GError **error)
{
    char *end = *value && strchr("\"'", *value) ? strchr(value + 1, *value) : value;
    bool quoted = end != value;

    if (!end) {
        fail(error, "the quote is not closed");
        return NULL;
    }
    for (char *at = end; *at; at++) {
        if (*at == '#' && (at == value || g_ascii_isspace(at[-1]))) {
            *at = '\0';
            break;
        }
    }
    g_strchomp(value);
    if (quoted && end[1]) {
        fail(error, "there is more after the closing quote");
        return NULL;
    }
    if (quoted)
        *end = '\0';
    return value + quoted;
}

static bool read_line(struct monitor_config *config, char *line, GHashTable *seen, GError **error)
{
    char *value = strchr(line, '=');
    const struct argp_option *option;

    if (!*line || strchr("#;", *line))
        return true;
    if (!value)
        return fail(error, "expected a line like 'dir = /var/lib/mpitrace'");
    *value++ = '\0';
    option = find_option(g_strchomp(line), error);
    if (!option)
        return false;
    if (!g_hash_table_add(seen, (gpointer)option))
        return fail(error, "%s is set twice; keep one of the lines", option->name);
    value = bare_value(g_strchug(value), error);
    if (value && config__set(config, option->key, value, error))
        return true;
    g_prefix_error(error, "%s: ", option->name);
    return false;
}

static char *read_text(const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(MAX_CONFIG_BYTES + 2);
    FILE *file = fopen(path, "re");
    size_t bytes = file ? fread(text, 1, MAX_CONFIG_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;

    if (file)
        fclose(file);
    if (cause)
        fail(error, "cannot read %s: %s", path, g_strerror(cause));
    else if (bytes > MAX_CONFIG_BYTES || strlen(text) != bytes)
        fail(error, "%s is not UTF-8 text of at most %d KiB", path, MAX_CONFIG_BYTES >> 10);
    else
        return g_steal_pointer(&text);
    return NULL;
}

bool config__load(struct monitor_config *config, const char *path, GError **error)
{
    g_autofree char *text = read_text(path, error);

    if (!text)
        return false;

    size_t start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text + start, G_REGEX_RAW, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; lines[i]; i++) {
        if (!read_line(config, g_strstrip(lines[i]), seen, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return false;
        }
    }
    return true;
}
