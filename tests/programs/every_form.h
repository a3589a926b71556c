/* Runs a collective in its blocking, nonblocking and persistent forms. */
#pragma once

#include "expect.h"

#if HAS_MPI_4_CALLS
#define INIT_FORM(name) SIZED(MPI_##name##_init)
#elif defined(OPEN_MPI)
#include <mpi-ext.h>
#define INIT_FORM(name) MPIX_##name##_init
#endif

/* MPICH before 4.3 fails when a persistent scatter is started again. */
#if defined(MPICH) && MPICH_NUMVERSION < 40300000
#define STARTS 1
#else
#define STARTS 2
#endif

#ifdef LARGE_COUNTS
#define SIZED(name) name##_c
typedef MPI_Count count_t;
typedef MPI_Aint displacement_t;
#else
#define SIZED(name) name
typedef int count_t;
typedef int displacement_t;
#endif

#define EVERY_FORM(sent, received, name, nonblocking_name, ...)                                    \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        EXPECT(sent, received, SIZED(MPI_##name)(__VA_ARGS__));                                    \
        EXPECT(sent, received, SIZED(MPI_##nonblocking_name)(__VA_ARGS__, &request));              \
        COUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));                                            \
        PERSISTENT_FORM(sent, received, name, __VA_ARGS__);                                        \
    } while (0)

#ifdef INIT_FORM
#define PERSISTENT_FORM(sent, received, name, ...)                                                 \
    COUNTED(INIT_FORM(name)(__VA_ARGS__, MPI_INFO_NULL, &request));                                \
    run_persistent(&request, sent, received)
#else
#define PERSISTENT_FORM(...) (void)0 /* MPICH 3 has none */
#endif

static inline void run_persistent(MPI_Request *request, long sent, long received)
{
    for (int round = 0; round < STARTS; round++) {
        EXPECT(sent, received, MPI_Start(request));
        COUNTED(MPI_Wait(request, MPI_STATUS_IGNORE));
    }
    COUNTED(MPI_Request_free(request));
}
