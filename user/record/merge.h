/* Puts one job together from the records of its nodes. */
#pragma once

#include "record/record.h"

#define RECORD_SUFFIX ".mpitrace"

struct merge;

/* Whether a file that was found in a directory is meant to be a record, packed or not. */
bool merge__is_record_file(const char *path);

/* Each path, up to a NULL, is a record or a directory of them. */
struct merge *merge__new(char *const *paths, GError **error);
void merge__free(struct merge *merge);

/* How many files that were found in a directory could not be read, so far. */
guint merge__skipped(const struct merge *merge);
/* A new sentence that says so; NULL if there were none. */
char *merge__describe_skipped(const struct merge *merge);
/* Whether the path leads to one of the files, under any name. */
bool merge__has_input(const struct merge *merge, const char *path);

/*
 * Loads, once, the job with this id or key; NULL asks for the only job there is. A bad file that
 * was named is an error. One that was only found in a directory is left out, with a warning and a
 * note.
 */
struct record *merge__load(struct merge *merge, const char *job, GError **error);
/* The same, for a command that has no --job. */
struct record *merge__load_only(struct merge *merge, GError **error);
/* Loads, once, every job there is: a new array of struct record, which it owns. */
GPtrArray *merge__load_all(struct merge *merge, GError **error);

/* Of several copies of one rank, keeps the longest. */
void merge__drop_duplicates(struct record *job);

typedef struct merge merge_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(merge_t, merge__free)
