/*
 * Extends expect.h to handles. Given the argument "leak", a program skips each RELEASE, and says
 * so for each MAKE; without it, the same source is its own correct twin.
 */
#pragma once

#include "expect.h"

#define NOTED(fact, kind, call)                                                                    \
    (REQUIRE((call) == MPI_SUCCESS), expect_kind(fact, kind, TEXT_OF(call), __FILE__, __LINE__))
#define MAKE(kind, call) NOTED(leaking ? "leaked" : "made", kind, call)
#define RELEASE(kind, call) (leaking ? (void)0 : NOTED("freed", kind, call))
#define FINDING(kind, call) NOTED("finding", kind, call)

static int leaking;

static inline void expect_kind(const char *fact, const char *kind, const char *call,
                               const char *file, int line)
{
    expect_at(fact, call, file, line);
    fprintf(expectations, " %s\n", kind);
}

static inline void start_twin(int argc, char **argv, int ranks)
{
    leaking = argc > 1 && strcmp(argv[1], "leak") == 0;
    start_mpi(ranks);
}
