/* A small file that a person wrote. */
#pragma once

#include <glib.h>

/*
 * Its lines, whatever ends them and without a byte order mark; to be freed with g_strfreev().
 * kind names it in errors, as in "the suppression file".
 */
char **text_file__lines(const char *path, const char *kind, size_t limit_bytes, GError **error);
