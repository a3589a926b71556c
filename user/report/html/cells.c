#include "report/html/cells.h"

#include <math.h>

#include "base/text.h"
#include "report/layout/describe.h"

#define MAX_TEXT_BYTES 2000
#define MAX_FRAMES 16
#define PLACE_COLUMNS 160

void html__text(GString *json, const char *key, const char *text)
{
    g_autofree char *start = g_strndup(text, MAX_TEXT_BYTES);
    g_autofree char *printable = start ? text__printable(start) : NULL;
    g_autofree char *cut = start && text[strlen(start)] ? g_strconcat(printable, "…", NULL) : NULL;

    json__string(json, key, cut ?: printable);
}

void html__place(GString *json, const char *key, const struct stack *stack)
{
    g_autofree char *place = describe__place(stack ? stack->frames : NULL);

    json__open(json, key, '{');
    html__text(json, "text", place);
    json__open(json, "frames", '[');
    for (u32 i = 0; stack && i < MIN(stack->depth, MAX_FRAMES); i++) {
        g_autofree char *frame = describe__place_with_path(&stack->frames[i], PLACE_COLUMNS);

        html__text(json, NULL, frame);
    }
    json__close(json, ']');
    json__u64(json, "depth", stack ? stack->depth : 0);
    json__close(json, '}');
}

void html__cell(GString *json, struct cell cell)
{
    if (isnan(cell.value)) {
        json__null(json, NULL);
        return;
    }
    json__open(json, NULL, '[');
    json__string(json, NULL, strcmp(cell.text, CELL_NONE.text) ? cell.text : "–");
    json__double(json, NULL, cell.value);
    json__close(json, ']');
}

void html__rank(GString *json, s32 rank)
{
    html__cell(json, rank < 0 ? CELL_UNKNOWN : cell__rank(rank));
}

void html__table(GString *json, const struct summary *summary, const struct html_table *table,
                 const GPtrArray *items)
{
    if (items->len == 0)
        return;
    json__open(json, NULL, '{');
    json__string(json, "section", table->section);
    json__string(json, "title", table->title);
    html__text(json, "note", table->note);
    json__string(json, "columns", table->columns);
    json__u64(json, "total", items->len);
    json__open(json, "rows", '[');
    for (guint i = 0; i < items->len && (i < HTML_MAX_ROWS || table->is_uncut); i++) {
        json__open(json, NULL, '[');
        table->write_cells(json, items->pdata[i], summary);
        json__close(json, ']');
    }
    json__close(json, ']');
    json__close(json, '}');
}

void html__text_section(GString *json, const struct summary *summary, const char *section,
                        section_writer *write)
{
    g_autoptr(GString) unused = g_string_new(NULL);

    json__open(json, NULL, '{');
    json__string(json, "section", section);
    json__open(json, "items", '[');
    write(&(struct page){.text = unused, .json = json}, summary, false);
    json__close(json, ']');
    json__close(json, '}');
}
