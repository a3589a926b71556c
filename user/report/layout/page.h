/* Lays out text for a terminal: never wider than the page, and safe whatever the job named things.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#define PAGE_COLUMNS 100
#define PAGE_INDENT 2

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD
};

struct page {
    GString *text;
    bool coloured;
    /* If set, headings, paragraphs and tables go here as objects, and are not laid out. */
    GString *json;
};

bool page__wants_colour(FILE *stream);

/* The columns that printable text takes on a terminal. */
size_t page__width(const char *printable);
/* A new printable string of at most this width. The first word keeps both its ends. */
char *page__shorten(const char *text, size_t width);

/* Adds one line of printable text that is known to fit. */
void page__line(struct page *page, enum style style, const char *printable);
/* These wrap at spaces. A heading has an empty line before it. */
void page__heading(struct page *page, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void page__paragraph(struct page *page, int indent, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

#define PAGE_FIELD_COLUMNS (PAGE_COLUMNS - 14)
/* A label, and beside it a text in the last PAGE_FIELD_COLUMNS columns. */
void page__field(struct page *page, const char *label, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Ends a list that was cut, and says where the rest is. */
void page__say_more(struct page *page, guint total, guint shown, bool terse);
