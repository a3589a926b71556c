/* The matching queues of ob1, Open MPI's own point-to-point layer. Only lengths are read. */
#pragma once

#include "mpi/opal.h"

/* One communicator's state. */
struct ob1_comm {
    u32 peer_count;
    u64 peers;
    u64 any_source_posted; /* receives that are in no peer's queue */
};

struct ob1_peer {
    u64 unexpected; /* messages that arrived before their receive was posted */
    u64 posted;     /* receives that wait for a message */
    u64 proc;
};

bool ob1__read_comm(struct opal *opal, u64 comm, struct ob1_comm *state, GError **error);
bool ob1__read_peers(struct opal *opal, const struct ob1_comm *state, u32 first, u32 count,
                     struct ob1_peer *peers, GError **error);
/* -1 if the peer is of another job, or cannot be read. */
s32 ob1__world_rank(const struct opal *opal, const struct ob1_peer *peer);
