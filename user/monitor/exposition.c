#include "monitor/exposition.h"

#include "base/text.h"

#define MAX_LABEL_BYTES 128

struct exposition {
    GPtrArray *metrics; /* in the order of their first samples */
    GPtrArray *texts;
};

struct exposition *exposition__new(void)
{
    struct exposition *exposition = g_new(struct exposition, 1);

    *exposition = (struct exposition){g_ptr_array_new(), g_ptr_array_new()};
    return exposition;
}

GString *exposition__finish(struct exposition *exposition)
{
    GString *page = g_string_new(NULL);

    for (guint i = 0; i < exposition->texts->len; i++) {
        g_autoptr(GString) text = exposition->texts->pdata[i];

        g_string_append_len(page, text->str, (gssize)text->len);
    }
    g_ptr_array_unref(exposition->metrics);
    g_ptr_array_unref(exposition->texts);
    g_free(exposition);
    return page;
}

static GString *text_of(struct exposition *exposition, const struct metric *metric)
{
    GString *text;
    guint index;

    if (g_ptr_array_find(exposition->metrics, metric, &index))
        return exposition->texts->pdata[index];
    text = g_string_new(NULL);
    g_string_printf(text, "# HELP mpitrace_%s %s\n# TYPE mpitrace_%s %s\n", metric->name,
                    metric->help, metric->name, metric->type);
    g_ptr_array_add(exposition->metrics, (gpointer)metric);
    g_ptr_array_add(exposition->texts, text);
    return text;
}

void exposition__add(struct exposition *exposition, const struct metric *metric, const char *suffix,
                     const char *labels, double value)
{
    g_string_append_printf(text_of(exposition, metric),
                           *labels ? "mpitrace_%s%s{%s} %.16g\n" : "mpitrace_%s%s%s %.16g\n",
                           metric->name, suffix, labels, value);
}

char *exposition__with_label(const char *labels, const char *name, const char *value)
{
    g_autofree char *start = g_strndup(value, MAX_LABEL_BYTES);
    g_autofree char *printable = text__printable(start);
    g_autoptr(GString) escaped = g_string_new(printable);

    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, escaped->str);
}
