/* Chooses where each job's record goes. Call these with the invoker's rights to files. */
#pragma once

#include "record/record.h"

struct destination {
    char *path;
    char *checkpoint_path; /* NULL if there can be none; may equal path */
    bool serial;
};

struct destinations {
    const char *given;  /* with -o; else NULL */
    unsigned wrappers;  /* in the per-rank form, how many share this tracer; else 0 */
    unsigned chosen;    /* for numbering the jobs that share the given name */
    GHashTable *by_job; /* key to struct destination, for the jobs that are running */
};

void destinations__init(struct destinations *destinations, const char *given);
void destinations__clear(struct destinations *destinations);

/* The same one for every record of a job, until it is removed from by_job. */
const struct destination *destinations__of(struct destinations *destinations,
                                           const struct record *record);
/* The record's path with a label before the suffix. Only the name given with -o is ever reused. */
char *destinations__path(const struct destinations *destinations, const struct record *record,
                         const char *label);
