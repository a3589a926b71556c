/*
 * A table that fits the page. Names are shortened first, then the last columns are left out,
 * so a number is never cut.
 */
#pragma once

#include "report/layout/cell.h"
#include "report/layout/page.h"

struct table;

/*
 * The titles are separated by '|'. A column holds numbers, set to the right, unless its title
 * starts with '<' (names, which may be shortened) or '=' (set to the left and kept whole).
 */
struct table *table__new(const char *titles);
/* Fills the next cell, row by row. */
void table__add(struct table *table, const char *text);
void table__addf(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fills the next cells with figures, which the HTML page sorts by their values. */
void table__add_cells(struct table *table, const struct cell *cells, size_t count);
#define TABLE_ADD_CELLS(table, ...)                                                                \
    table__add_cells(table, (struct cell[]){__VA_ARGS__},                                          \
                     sizeof((struct cell[]){__VA_ARGS__}) / sizeof(struct cell))
/* A faint line under the row that was just filled. */
void table__add_remark(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table__print(const struct table *table, struct page *page);
/* Prints nothing, not even the heading, if the table has no rows. */
void table__print_under(const struct table *table, struct page *page, const char *heading);
void table__free(struct table *table);

typedef struct table table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_t, table__free)
