/*
 * As expect.h, for calls that are too many for a line each. Every site sums its own calls, and
 * tests/support/scenarios/tallies.py reads the sums.
 */
#pragma once

#include <stdbool.h>

#include "expect.h"

#define NO_MESSAGE (-1)
#define SIZE_BUCKETS 32
#define MAX_TALLIED_RANKS 8
/* So many quick calls cost the probes more than any budget, however busy the machine is. */
#define HEATING_CALLS 50000

struct site {
    const char *call, *file;
    int line;
    long count, sent_bytes, received_bytes, sizes[SIZE_BUCKETS];
    struct site *next;
};

/* Makes the call, and gives its result. Each size is that of a message, or NO_MESSAGE. */
#define TALLY_ANY(sent, received, made)                                                            \
    ({                                                                                             \
        static struct site site_ = {.call = TEXT_OF(made), .file = __FILE__, .line = __LINE__};    \
        int result_ = made;                                                                        \
                                                                                                   \
        tally(&site_, result_ ? NO_MESSAGE : (sent), result_ ? NO_MESSAGE : (received));           \
        result_;                                                                                   \
    })
#define TALLY(sent, received, made) REQUIRE(!TALLY_ANY(sent, received, made))
#define PLAIN(made) TALLY(NO_MESSAGE, NO_MESSAGE, made)
#define RECEIVING(bytes, made) TALLY(NO_MESSAGE, bytes, made)
#define SENDING(world_rank, bytes, made)                                                           \
    (TALLY(bytes, NO_MESSAGE, made), tally_message(world_rank, bytes))
/* A collective has one size in its histogram: what it sends, or else what it receives. */
#define MEETING(sent, received, made)                                                              \
    ({                                                                                             \
        static struct site site_ = {.call = TEXT_OF(made), .file = __FILE__, .line = __LINE__};    \
        long sent_ = (sent), received_ = (received);                                               \
                                                                                                   \
        REQUIRE(!(made));                                                                          \
        tally(&site_, sent_ ?: NO_MESSAGE, sent_ || !received_ ? NO_MESSAGE : received_);          \
        site_.received_bytes += sent_ ? received_ : 0;                                             \
    })
#define ADD_TO(sum, amount) __atomic_fetch_add(&(sum), amount, __ATOMIC_RELAXED)

static struct site *sites;
static long messages_to[MAX_TALLIED_RANKS], bytes_to[MAX_TALLIED_RANKS];

static inline void tally_size(struct site *site, long *sum, long bytes)
{
    if (bytes == NO_MESSAGE)
        return;
    ADD_TO(*sum, bytes);
    ADD_TO(site->sizes[bytes ? 64 - __builtin_clzl(bytes) : 0], 1);
}

static inline void tally(struct site *site, long sent_bytes, long received_bytes)
{
    if (!ADD_TO(site->count, 1))
        site->next = __atomic_exchange_n(&sites, site, __ATOMIC_RELAXED);
    tally_size(site, &site->sent_bytes, sent_bytes);
    tally_size(site, &site->received_bytes, received_bytes);
}

static inline void tally_message(int world_rank, long bytes)
{
    ADD_TO(messages_to[world_rank], 1);
    ADD_TO(bytes_to[world_rank], bytes);
}

static inline void start_tallies(int ranks, int thread_level)
{
    int provided;

    PLAIN(MPI_Init_thread(NULL, NULL, thread_level, &provided));
    REQUIRE(provided >= thread_level);
    learn_rank(MPI_COMM_WORLD, ranks);
}

/* The agent has taken over by the end of this, if it is to at all. */
static inline void heat(void)
{
    for (int i = 0; i < HEATING_CALLS; i++)
        PLAIN(MPI_Ssend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF));
}

static inline int finish_tallies(void)
{
    PLAIN(MPI_Finalize());
    for (const struct site *site = sites; site; site = site->next) {
        expect_at("tally", site->call, site->file, site->line);
        fprintf(expectations, " %ld %ld %ld", site->count, site->sent_bytes, site->received_bytes);
        for (int i = 0; i < SIZE_BUCKETS; i++)
            fprintf(expectations, " %ld", site->sizes[i]);
        fputc('\n', expectations);
    }
    for (int peer = 0; peer < size; peer++) {
        if (messages_to[peer])
            fprintf(expectations, "messages %d %ld %ld\n", peer, messages_to[peer], bytes_to[peer]);
    }
    return 0;
}
