#include "capture/harvest/builder.h"

struct rank_builder *harvest__builder(const struct harvest *harvest, u32 tracee_id)
{
    return g_hash_table_lookup(harvest->builders, GUINT_TO_POINTER(tracee_id));
}

guint harvest__hash_place(gconstpointer data)
{
    const struct place_key *key = data;

    return g_int64_hash(&key->place) * 31 + key->function + key->tracee_id;
}

gboolean harvest__same_place(gconstpointer left, gconstpointer right)
{
    return !memcmp(left, right, sizeof(struct place_key));
}
