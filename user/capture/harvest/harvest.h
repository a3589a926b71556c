/* Turns the kernel's maps and the sampler's estimates into the ranks of a record. */
#pragma once

#include "capture/state/state.h"

/* Changes nothing in the kernel, so it also serves for a job that goes on. */
void harvest__ranks(struct session *session, const GPtrArray *tracees, struct record *record);

/* One rank, cheaply: no map is swept, so it has no sites, stacks, peers, leaks or findings. */
struct rank *harvest__brief(struct tracee *tracee);
/* Adds its regions, tags and counters, sweeping their maps if it has any. */
void harvest__brief_regions(struct tracee *tracee, struct rank *rank);

/* The rest is for the files that make up the harvest. */

struct rank_builder {
    struct tracee *tracee;
    struct rank *rank;
    u64 last_ns;
    bool brief;
    guint call_position[MAX_FUNCTIONS]; /* in rank->calls, plus 1 */
    GHashTable *handles_made;           /* struct place_key of a site to how many it made */
    GHashTable *live_handles;
    struct region_tree *regions;
    bool tracked[MAX_TRACKED_KINDS];
    u64 awaited_request; /* the one request of the open call, or 0 */
};

struct harvest {
    struct session *session;
    struct record *record;
    GHashTable *builders; /* by serial */
};

struct rank_builder *harvest__builder(const struct harvest *harvest, u32 tracee_id);

/* A place_key's hash and equality, for GLib. */
guint harvest__hash_place(gconstpointer key);
gboolean harvest__same_place(gconstpointer left, gconstpointer right);

struct figures harvest__figures(const struct call_totals *totals);
/* What a call that has not been seen to return adds to its function. */
struct figures harvest__open_figures(const struct process *process, const struct thread_view *view,
                                     u64 last_ns);
/* Whether that call also adds to the rank's time in MPI. */
bool harvest__is_mpi_time(const struct tracee *tracee, const struct thread_view *view);
const char *harvest__kind_name(const struct session *session, unsigned kind);

void harvest__calls(struct harvest *harvest);
void harvest__handles(struct harvest *harvest);
void harvest__brief_calls(struct harvest *harvest, struct rank_builder *builder);
void harvest__brief_handles(struct harvest *harvest, struct rank_builder *builder);
