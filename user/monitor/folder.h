/*
 * The directory of records. Users own their files and may change them, so none is ever opened
 * again, and no link is followed, in the directory or on the way to it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "record/record.h"

/* These return a descriptor or 0, or else a negative errno. */
int folder__open(const char *path);
int folder__create(const char *path);
/* Replaces the file at one stroke. growth is how many bytes larger it is than before. */
int folder__write(int folder_fd, const char *name, GBytes *bytes, struct origin owner, s64 *growth);

/* A name that no other record of this host has had. */
char *folder__new_name(const struct record *record);

struct pruning {
    u64 kept_bytes, deleted;
    u64 oldest_age_ns; /* of those kept */
};

/* Deletes only files named by folder__new_name on this host. */
struct pruning folder__prune(int folder_fd, u64 max_age_ns, u64 max_bytes);
