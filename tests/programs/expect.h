/*
 * Lets a test program say what a tracer must report about it. Each process writes one line per
 * fact to expected.PID in the working folder, where tests/support/known_answers.py sums them.
 * Calls of the local class are left unwrapped, since they are not probed by default.
 */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI 5 has sessions, partitions and persistent collectives, but reports MPI 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4_CALLS 1
#else
#define HAS_MPI_4_CALLS 0
#endif

/* GCC takes MPICH's MPI_STATUSES_IGNORE, the address 1, for an array with no room. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#define UNKNOWN_BYTES (-1)
#define TEXT_OF(...) #__VA_ARGS__

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

/* Makes the call, which must succeed, and says what a receive of unknown size could hold. */
#define EXPECT_UNSEEN(sent, received, capacity, call)                                              \
    (REQUIRE((call) == MPI_SUCCESS),                                                               \
     expect_call(TEXT_OF(call), __FILE__, __LINE__, sent, received, capacity))
#define EXPECT(sent, received, call) EXPECT_UNSEEN(sent, received, 0, call)
/* The agent supplies a status of its own. Probes alone cannot. */
#ifdef PROBES_ALONE
#define EXPECT_IGNORED(sent, received, capacity, call) EXPECT_UNSEEN(sent, 0, capacity, call)
#else
#define EXPECT_IGNORED(sent, received, capacity, call) EXPECT(sent, received, call)
#endif
#define COUNTED(call) EXPECT(0, 0, call)
#define FAILING(call)                                                                              \
    (REQUIRE((call) != MPI_SUCCESS), expect_call(TEXT_OF(call), __FILE__, __LINE__, 0, 0, 0))

static FILE *expectations;
static int rank, size;

static inline void require(int holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: rank %d: not true: %.200s\n", file, line, rank, condition);
        exit(1);
    }
}

__attribute__((constructor)) static void open_expectations(void)
{
    char name[32];

    snprintf(name, sizeof(name), "expected.%d", getpid());
    expectations = fopen(name, "w");
    REQUIRE(expectations != NULL);
}

/* Starts a line "FACT MPI_Name FILE LINE", which the caller ends. */
static inline void expect_at(const char *fact, const char *call, const char *file, int line)
{
    const char *folder_end = strrchr(file, '/');

    fprintf(expectations, "%s %.*s %s %d", fact, (int)strcspn(call, " ("), call,
            folder_end ? folder_end + 1 : file, line);
}

static inline void expect_call(const char *call, const char *file, int line, long sent_bytes,
                               long received_bytes, long unseen_bytes)
{
    flockfile(expectations);
    expect_at("call", call, file, line);
    fprintf(expectations, " %ld %ld %ld\n", sent_bytes, received_bytes, unseen_bytes);
    funlockfile(expectations);
}

static inline void expect_message(int world_rank, long bytes)
{
    fprintf(expectations, "message %d %ld\n", world_rank, bytes);
}

static inline void learn_rank(MPI_Comm world, int ranks)
{
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    REQUIRE(size == ranks);
    fprintf(expectations, "rank %d\n", rank);
}

static inline void start_mpi(int ranks)
{
    COUNTED(MPI_Init(NULL, NULL));
    if (getenv("PAUSE_AFTER_INIT"))
        usleep(300000);
    learn_rank(MPI_COMM_WORLD, ranks);
}

static inline int finish_mpi(void)
{
    COUNTED(MPI_Finalize());
    return 0;
}

static inline long bytes_in(const MPI_Status *status)
{
    MPI_Count bytes;

    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
}

/* Keeps a polling loop short where ranks outnumber cores. */
static inline void pause_polling(void)
{
    usleep(200);
}
