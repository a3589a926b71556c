/* Rules that take known leaks and findings out of a record. See docs/reference/checks.md. */
#pragma once

#include "record/record.h"

struct suppressions;

struct suppressions *suppress__new(void);
/* Adds the rules of a file. An error names the file and the line. */
bool suppress__load(struct suppressions *suppressions, const char *path, GError **error);
/* Removes what matches, and counts it in the record's suppressed_leaks and suppressed_findings. */
void suppress__apply(struct suppressions *suppressions, struct record *record);
/* Names on stderr the rules that matched nothing in any record so far. */
void suppress__warn_of_unused(const struct suppressions *suppressions);
void suppress__free(struct suppressions *suppressions);

typedef struct suppressions suppressions_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(suppressions_t, suppress__free)
