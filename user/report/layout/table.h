/*
 * A table that fits the page. Names are shortened first, then the last columns are left out,
 * so a number is never cut.
 */
#pragma once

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
/* A faint line under the row that was just filled. */
void table__add_remark(struct table *table, const char *text);
bool table__is_empty(const struct table *table);
void table__print(const struct table *table, struct page *page);
void table__free(struct table *table);

typedef struct table table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_t, table__free)
