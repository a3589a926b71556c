/* The jobs of which there are records, each summed over its nodes' files. */
#pragma once

#include "record/merge.h"

struct past_job {
    struct record
        *record; /* its ranks have no more than what says who they were and how they ended */
    GPtrArray *paths;
    u64 start_unix_ns, end_unix_ns; /* 0 if it has no rank */
    u64 mpi_ns, own_ns;
    bool estimated; /* mpi_ns was sampled in part */
    guint nodes;
    bool complete;
};

/*
 * A new array of struct past_job, oldest first. Only files whose header is wanted are read in full.
 * Files in a directory that the caller may not read are other users', and are passed over.
 */
GPtrArray *past_jobs__load(char *const *paths,
                           bool (*wanted)(const struct record *header, void *context),
                           void *context, GError **error);
