#include "base/text.h"

#include <glib.h>

char *text__printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);

    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);

        if (g_unichar_isprint(character))
            g_string_append_unichar(result, character);
        else
            g_string_append_printf(result, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(result, FALSE);
}
