#include "base/json_writer.h"

#include <math.h>

static void begin_value(GString *json, const char *key)
{
    if (json->len > 0 && !strchr("{[:\n", json->str[json->len - 1]))
        g_string_append_c(json, ',');
    if (key) {
        g_string_append_c(json, '"');
        g_string_append(json, key);
        g_string_append_c(json, '"');
        g_string_append_c(json, ':');
    }
}

static void write_literal(GString *json, const char *key, const char *literal)
{
    begin_value(json, key);
    g_string_append(json, literal);
}

void json__open(GString *json, const char *key, char bracket)
{
    begin_value(json, key);
    g_string_append_c(json, bracket);
}

void json__close(GString *json, char bracket)
{
    g_string_append_c(json, bracket);
}

void json__key(GString *json, const char *text)
{
    json__string(json, NULL, text ? text : "");
    g_string_append_c(json, ':');
}

void json__null(GString *json, const char *key)
{
    write_literal(json, key, "null");
}

void json__bool(GString *json, const char *key, bool value)
{
    write_literal(json, key, value ? "true" : "false");
}

/* By hand, since printf would take most of the time of a large report. */
void json__u64(GString *json, const char *key, u64 value)
{
    char digits[sizeof("18446744073709551615")];
    char *first = &digits[sizeof(digits) - 1];

    *first = '\0';
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    write_literal(json, key, first);
}

void json__u64_or_null(GString *json, const char *key, u64 value, bool known)
{
    if (known)
        json__u64(json, key, value);
    else
        json__null(json, key);
}

void json__s32(GString *json, const char *key, s32 value)
{
    char digits[sizeof("-2147483648")];

    g_snprintf(digits, sizeof(digits), "%d", value);
    write_literal(json, key, digits);
}

void json__double(GString *json, const char *key, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (isfinite(value))
        write_literal(json, key, g_ascii_formatd(digits, sizeof(digits), "%.15g", value));
    else
        json__null(json, key);
}

/* Returns what follows the character. */
static const char *append_unusual(GString *json, const char *text)
{
    gunichar character = g_utf8_get_char_validated(text, -1);

    if (!g_unichar_validate(character)) {
        g_string_append(json, "\\ufffd");
        return text + 1;
    }
    if (character == '"' || character == '\\')
        g_string_append_printf(json, "\\%c", *text);
    else if (character <= 0xffff && !g_unichar_isprint(character))
        g_string_append_printf(json, "\\u%04x", character);
    else
        g_string_append_unichar(json, character);
    return g_utf8_next_char(text);
}

void json__string(GString *json, const char *key, const char *text)
{
    if (!text) {
        json__null(json, key);
        return;
    }
    json__open(json, key, '"');
    while (*text) {
        const char *start = text;

        while (g_ascii_isprint(*text) && *text != '"' && *text != '\\')
            text++;
        g_string_append_len(json, start, text - start);
        if (*text)
            text = append_unusual(json, text);
    }
    json__close(json, '"');
}

void json__strings(GString *json, const char *key, const GPtrArray *texts)
{
    json__open(json, key, '[');
    for (guint i = 0; texts && i < texts->len; i++)
        json__string(json, NULL, texts->pdata[i]);
    json__close(json, ']');
}

bool json__open_or_null(GString *json, const char *key, bool known)
{
    if (known)
        json__open(json, key, '{');
    else
        json__null(json, key);
    return known;
}

void json__open_named(GString *json, const char *name)
{
    json__key(json, name);
    json__open(json, NULL, '{');
}
