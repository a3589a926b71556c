/* What a job did to each of its nodes. */
#pragma once

#include "record/record.h"

struct node {
    const char *host;
    GPtrArray *ranks; /* struct rank, of the record */
    bool network_known;
    GArray *interfaces; /* struct interface, summed by name over the ranks' namespaces */
    GArray *sharing;    /* struct rank_range: the ranks that compete for a CPU */
};

/* An array of struct node, in the order of their first ranks. */
GPtrArray *nodes__new(const struct record *record);
