/*
 * Writes the JSON that the page's script draws. Figures in tables are worded here, as in the text
 * report, and each has its value beside it for sorting.
 */
#pragma once

#include "base/json_writer.h"
#include "report/text/cells.h"
#include "report/text/sections.h"

/* Longer lists are cut, so that the page stays small. */
#define HTML_MAX_ROWS 1000

/* Printable, and of bounded length. NULL becomes null. */
void html__text(GString *json, const char *key, const char *text);
/* The place of the innermost frame, with the stack behind it. */
void html__place(GString *json, const char *key, const struct stack *stack);

/* An unknown cell becomes null. */
void html__cell(GString *json, struct cell cell);
void html__rank(GString *json, s32 rank);

struct html_table {
    const char *section; /* the id of an element in page.html */
    const char *title, *note;
    /* Separated by '|'. One that starts with '<' holds text, and with '%' shares, drawn as bars. */
    const char *columns;
    void (*write_cells)(GString *json, const void *item, const struct summary *summary);
    bool is_uncut;
};

/* Adds a row per item, or nothing at all if there is none. */
void html__table(GString *json, const struct summary *summary, const struct html_table *table,
                 const GPtrArray *items);
/* Adds a section of the text report, which the script lays out anew. */
void html__text_section(GString *json, const struct summary *summary, const char *section,
                        section_writer *write);
