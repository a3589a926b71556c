/* A rank of a record, while the files of harvest/ fill it in. */
#pragma once

#include "capture/state/state.h"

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
    GHashTable *builders; /* by tracee id */
};

struct rank_builder *harvest__builder(const struct harvest *harvest, u32 tracee_id);

/* A place_key's hash and equality, for GLib. */
guint harvest__hash_place(gconstpointer key);
gboolean harvest__same_place(gconstpointer left, gconstpointer right);
