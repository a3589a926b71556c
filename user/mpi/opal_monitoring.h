/* The counters of Open MPI's monitoring components. getter is that of any of their variables. */
#pragma once

#include "mpi/opal.h"

/* The order of the arrays, each by world rank, within their one allocation. */
enum peer_counter {
    PML_BYTES,
    PML_MESSAGES,
    OSC_SENT_BYTES = 4,
    OSC_SENT_MESSAGES,
    OSC_RECEIVED_BYTES,
    OSC_RECEIVED_MESSAGES,
    COLL_BYTES,
    COLL_MESSAGES,
    PEER_COUNTER_COUNT
};

/* Likewise within a communicator's figures. */
enum comm_counter {
    ONE_TO_ALL_COUNT,
    ONE_TO_ALL_BYTES,
    ALL_TO_ONE_COUNT,
    ALL_TO_ONE_BYTES,
    ALL_TO_ALL_COUNT,
    ALL_TO_ALL_BYTES,
    COMM_COUNTER_COUNT
};

bool monitoring__is_enabled(const struct opal *opal, u64 getter);

/* These append u64 values. */
bool monitoring__read_peers(struct opal *opal, u64 getter, u64 comm, unsigned peer_counter,
                            GArray *values, GError **error);
bool monitoring__read_comm(struct opal *opal, u64 getter, u64 comm, unsigned comm_counter,
                           GArray *values, GError **error);
