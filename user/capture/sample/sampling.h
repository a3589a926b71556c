/* The sampler's state for one tracee. */
#pragma once

#include "capture/sample/attribution.h"
#include "capture/sample/sampler.h"

struct sampled_thread {
    u32 tid;
    u32 departures; /* the absence from a CPU that last was worked out for */
    struct attribution last;
    u64 outside_ns; /* when a walk last found it outside MPI */
    struct sampled_call call;
    u64 mpi_ns, last_in_mpi_ns;
    struct thread_snapshot kept; /* in that call, once it has lasted; owns its stack */
    u64 kept_ns;
};

struct sampling {
    GArray *clock_links; /* struct bpf_link *; empty while stopped */
    u64 period_ns;
    u64 switched_ns;
    bool is_needed;
    struct attributor *attributor;
    GHashTable *threads; /* view index to struct sampled_thread */
    GHashTable *sites;   /* a set of struct sampled_site */
    struct estimate total;
    struct sampled_threads by_thread;
    u64 last_met_ns[MAX_FUNCTIONS];
};

struct sampling *sampling__new(struct tracee *tracee);
void sampling__free(struct sampling *sampling);

struct sampled_thread *sampling__thread(struct tracee *tracee, u32 view_index);

/* Accounts a sample whose attribution is in thread->last. outside_ns is the view's at the time. */
void sampling__account(struct tracee *tracee, u32 view_index, u64 time_ns, u64 weight_ns,
                       u64 outside_ns);
/* Keeps the stack of a long call, for its arguments. Comes after the sample has been accounted. */
void sampling__keep_stack(struct tracee *tracee, u32 view_index,
                          const struct thread_snapshot *snapshot, u64 time_ns);
/* An agent's, of calls that it has counted. */
void sampling__add_estimate(struct sampling *sampling, u32 function, u64 place,
                            struct estimate estimate);
