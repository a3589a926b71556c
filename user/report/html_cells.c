#include "report/html_cells.h"

#include <math.h>

#include "base/text.h"
#include "report/phrases.h"

#define MAX_TEXT_BYTES 2000
#define MAX_FRAMES 16
#define PLACE_COLUMNS 160

void html__text(GString *json, const char *key, const char *text)
{
    g_autofree char *start = g_strndup(text, MAX_TEXT_BYTES);
    g_autofree char *printable = start ? text__printable(start) : NULL;
    g_autofree char *cut = start && text[strlen(start)] ? g_strconcat(printable, "…", NULL) : NULL;

    emit__string(json, key, cut ?: printable);
}

void html__place(GString *json, const char *key, const struct stack *stack)
{
    g_autofree char *place = phrase__place(stack ? stack->frames : NULL);

    emit__open(json, key, '{');
    html__text(json, "text", place);
    emit__open(json, "frames", '[');
    for (u32 i = 0; stack && i < MIN(stack->depth, MAX_FRAMES); i++) {
        g_autofree char *frame = phrase__place_with_path(&stack->frames[i], PLACE_COLUMNS);

        html__text(json, NULL, frame);
    }
    emit__close(json, ']');
    emit__u64(json, "depth", stack ? stack->depth : 0);
    emit__close(json, '}');
}

void html__figure(GString *json, const char *mark, struct quantity text, double value)
{
    char marked[sizeof(text.text) + sizeof("≥")];

    if (!isfinite(value)) {
        emit__null(json, NULL);
        return;
    }
    g_snprintf(marked, sizeof(marked), "%s%s", mark, text.text);
    emit__open(json, NULL, '[');
    emit__string(json, NULL, marked);
    emit__double(json, NULL, value);
    emit__close(json, ']');
}

void html__time(GString *json, const char *mark, u64 ns)
{
    html__figure(json, mark, units__time(ns), (double)ns);
}

void html__count(GString *json, const char *mark, u64 count)
{
    html__figure(json, mark, units__count(count), (double)count);
}

void html__bytes(GString *json, const char *mark, u64 bytes)
{
    html__figure(json, mark, units__bytes(bytes), (double)bytes);
}

void html__cell(GString *json, struct cell cell)
{
    if (isnan(cell.value)) {
        emit__null(json, NULL);
        return;
    }
    emit__open(json, NULL, '[');
    emit__string(json, NULL, strcmp(cell.text, CELL_NONE) ? cell.text : "–");
    emit__double(json, NULL, cell.value);
    emit__close(json, ']');
}

void html__rank(GString *json, s32 rank)
{
    html__figure(json, "", phrase__rank(rank), rank < 0 ? NAN : (double)rank);
}

void html__ranks(GString *json, const GArray *ranges)
{
    g_autofree char *ranks = phrase__ranks(ranges);

    html__text(json, NULL, ranks);
}

void html__table(GString *json, const struct summary *summary, const struct html_table *table,
                 const GPtrArray *items)
{
    if (items->len == 0)
        return;
    emit__open(json, NULL, '{');
    emit__string(json, "section", table->section);
    emit__string(json, "title", table->title);
    html__text(json, "note", table->note);
    emit__string(json, "columns", table->columns);
    emit__u64(json, "total", items->len);
    emit__open(json, "rows", '[');
    for (guint i = 0; i < items->len && (i < HTML_MAX_ROWS || table->is_uncut); i++) {
        emit__open(json, NULL, '[');
        table->write_cells(json, items->pdata[i], summary);
        emit__close(json, ']');
    }
    emit__close(json, ']');
    emit__close(json, '}');
}

void html__text_section(GString *json, const struct summary *summary, const char *section,
                        section_writer *write)
{
    g_autoptr(GString) unused = g_string_new(NULL);

    emit__open(json, NULL, '{');
    emit__string(json, "section", section);
    emit__open(json, "items", '[');
    write(&(struct page){.text = unused, .json = json}, summary, false);
    emit__close(json, ']');
    emit__close(json, '}');
}
