/* Chooses where each job's record goes. Call these with the invoker's rights to files. */
#pragma once

#include "record/record.h"

struct destination {
    char *path;
    char *checkpoint_path; /* NULL if there can be none; may equal path */
    unsigned number;       /* 1 for the job that began first, which has the given name itself */
    bool serial;
};

struct destinations {
    const char *given;  /* with -o; else NULL */
    unsigned wrappers;  /* in the per-rank form, how many share this tracer; else 0 */
    bool has_first;     /* number 1 is taken */
    unsigned others;    /* that have a higher one */
    GHashTable *by_job; /* key to struct destination, for the jobs that are running */
};

void destinations__init(struct destinations *destinations, const char *given);
void destinations__clear(struct destinations *destinations);

/* The same one for every record of a job, until it is removed from by_job. */
const struct destination *destinations__of(struct destinations *destinations,
                                           const struct record *record);
/* Frees the number of the latest destination, whose job will have no record after all. */
void destinations__give_back(struct destinations *destinations,
                             const struct destination *destination);
/* The record's path with a label before the suffix. Only the name given with -o is ever reused. */
char *destinations__path(const struct destinations *destinations, const struct record *record,
                         const char *label);
