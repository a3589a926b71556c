/* The start of MPICH's requests. */
#pragma once

#include "mpi/mpich_pool.h"

enum mpich_request_kind {
    MPICH_SEND = 1,
    MPICH_RECEIVE,
    MPICH_PERSISTENT_COLLECTIVE = 5, /* if it has those; they move up the kinds that follow */
    MPICH_3_COLLECTIVE = 6,
    MPICH_4_COLLECTIVE = 10,
    MPICH_4_1_COLLECTIVE = 11, /* since its streams have a kind */
};

struct mpich_request {
    u32 handle, references, kind, unused;
    u64 counter_address; /* of a counter that lies before or after this, by version */
    u64 after[3];        /* the communicator is one of these, by version */
};

/* The counter of the request at address, which is 0 once it is complete. */
bool mpich_requests__counter(const struct mpich_request *request, u64 address, u32 *counter);
/* How many of the first direct requests stand for every operation that completes at once. */
u8 mpich_requests__count_shared(const struct target *target, u8 pool_kind_at);
/* False too if this library's number for that kind is not known. */
bool mpich_requests__is_collective(const struct target *target, const struct pool_view *pool,
                                   const struct mpich_layout *layout, u32 kind);
