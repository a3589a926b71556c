/*
 * A file that appears whole or not at all. Until the commit, whatever is at the path stays as it
 * is. A character device such as /dev/null is written in place; links and pipes are refused.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct output;

struct output *output__open(const char *path, GError **error);
FILE *output__stream(struct output *output);
/* Reports the first write that failed, if any did. */
bool output__flush(struct output *output, GError **error);
bool output__commit(struct output *output, GError **error);
/* Shows a file that is still growing under a name in the same folder, which it keeps if discarded.
 */
bool output__reveal_as(struct output *output, const char *path, GError **error);
/* Under another name in the same folder. A file that was revealed moves there. */
bool output__commit_as(struct output *output, const char *path, GError **error);
/* Discards what was not committed. */
void output__free(struct output *output);

typedef struct output output_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output_t, output__free)
