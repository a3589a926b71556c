/* How far a process has come with MPI, and its place in the job. */
#pragma once

#include "bpf/shared/types.h"

enum init_state {
    INIT_UNKNOWN, /* the library's memory is not understood */
    INIT_NOT_YET,
    INIT_DONE, /* by MPI_Init or MPI_Session_init */
};

struct world {
    s32 rank, size; /* -1 if unknown, as in a program that uses only sessions */
    u32 job_number; /* Open MPI's job id, or 0 */
};
