/* The tables of --format csv. */
#pragma once

#include <stdio.h>

#include "record/record.h"

struct csv_table;

/* Takes a name in any letter case. The error lists the names there are. */
const struct csv_table *format_csv__find_table(const char *name, GError **error);
/* Fails if the record cannot fill the table, where no rows would pass for nothing to report. */
bool format_csv__check(const struct csv_table *table, const struct record *record, GError **error);
void format_csv__write(FILE *stream, const struct record *record, const struct csv_table *table);
