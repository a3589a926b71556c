/* The memory that a call reads and writes. Arguments that MPI ignores on this rank play no part. */
#pragma once

#include "buffers/datatypes.h"

enum use {
    USE_READ,  /* a send buffer */
    USE_WRITE, /* a receive buffer, or one that is used in place */
    USE_COUNT
};

struct operands {
    struct footprint *memory[USE_COUNT]; /* sealed; the caller frees them */
    u64 bytes[USE_COUNT];                /* also of an unknown footprint, as far as that is known */
};

/* Whether the function works on buffers although it transfers nothing, as MPI_Pack does. */
bool operands__is_local_user(unsigned function);
struct operands operands__of(const struct mpi_process *mpi, struct datatypes *types,
                             const struct call_note *call);
