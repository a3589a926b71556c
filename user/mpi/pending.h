/* The sends and receives that a running MPI library has yet to complete, and their communicators.
 */
#pragma once

#include "mpi/family.h"

#define MAX_PENDING 4096
#define NOT_KNOWN G_MININT32

struct pending {
    u64 request, comm; /* handles; comm is 0 if unknown */
    u64 sequence;      /* of a receive among its communicator's; 0 if unknown */
    s32 peer, tag;     /* as they were passed, or NOT_KNOWN */
    bool sends;
    bool internal;    /* known to be a part of a collective */
    bool is_recalled; /* for the caller: a tracer saw the program post it */
};

/* Each appends struct pending, and returns whether that is all there are. */
bool pending__of_open_mpi(const struct target *target, const struct mpi_layout *layout,
                          GArray *found);
bool pending__of_mpich(const struct target *target, const struct mpi_layout *layout, GArray *found);

/* Of any request. All false if it cannot be read. */
struct request_facts {
    bool is_known, is_complete, is_collective;
    u64 comm; /* of a collective; 0 if unknown */
};

struct request_facts pending__open_mpi_request(const struct target *target,
                                               const struct mpi_layout *layout, u64 request);
struct request_facts pending__mpich_request(const struct target *target,
                                            const struct mpi_layout *layout, u64 request);

bool pending__is_predefined(const struct target *target, const struct mpi_layout *layout,
                            enum handle_kind kind, u64 handle);
/* A world rank, or -1. */
s32 pending__world_rank(const struct target *target, const struct mpi_layout *layout, u64 comm,
                        s32 peer);
/* How many peers the communicator has; 0 if it is none. */
u32 pending__peer_count(const struct target *target, const struct mpi_layout *layout, u64 comm,
                        bool *is_inter);
