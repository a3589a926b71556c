#include "base/text_file.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char **split(const char *text)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    while (*text) {
        g_autofree char *line = g_strndup(text, strcspn(text, "\r\n"));

        g_strv_builder_add(lines, line);
        text += strlen(line);
        text += *text == '\r';
        text += *text == '\n';
    }
    return g_strv_builder_end(lines);
}

char **text_file__lines(const char *path, const char *kind, size_t limit_bytes, GError **error)
{
    g_autofree char *text = g_malloc0(limit_bytes + 1);
    FILE *stream = fopen(path, "re");
    size_t bytes = stream ? fread(text, 1, limit_bytes + 1, stream) : 0;
    int cause = !stream || ferror(stream) ? errno : 0;

    if (stream)
        fclose(stream);
    if (cause)
        fail(error, "cannot read %s %s: %s", kind, path, g_strerror(cause));
    else if (bytes > limit_bytes)
        fail(error, "%s %s is larger than the limit of %zu KiB", kind, path, limit_bytes >> 10);
    else if (strlen(text) != bytes)
        fail(error, "%s %s is not plain text; save it as UTF-8", kind, path);
    else
        return split(text);
    return NULL;
}
