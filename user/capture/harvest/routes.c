/* The messages that each line has sent and received, if no call of the rank was missed. */
#include "capture/harvest/parts.h"
#include "capture/state/places.h"
#include "capture/state/tables.h"
#include "capture/state/whole_counts.h"

struct gathering {
    struct harvest *harvest;
    GHashTable *comms; /* struct place_key of a tracee id and an id that all its ranks share */
    bool receives;
};

static bool saw_every_message(const struct rank_builder *builder)
{
    const struct tracee *tracee = builder->tracee;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        guint position = builder->call_position[function];

        if (position &&
            (function >= FIRST_UNLISTED_ID ||
             (whole_counts__depend_on(&tracee->session->catalog.rules[function]) &&
              g_array_index(builder->rank->calls, struct call, position - 1).figures.untimed)))
            return false;
    }
    return builder->rank->saw_init && builder->rank->saw_finalize &&
           !builder->rank->trace_was_off && whole_counts__of_messages(tracee);
}

static bool take_route(const void *key_data, const void *value, void *context)
{
    const struct route_key *key = key_data;
    const struct route_totals *totals = value;
    const struct gathering *gathering = context;
    struct rank_builder *builder = harvest__builder(gathering->harvest, key->tracee_id);

    if (!builder || !builder->rank->routes_are_whole || totals->messages <= totals->withdrawn)
        return false;

    struct place_key comm = {.tracee_id = key->tracee_id, .place = key->comm_id};
    struct route route = {
        .peer = key->peer,
        .comm_id = g_hash_table_contains(gathering->comms, &comm) ? key->comm_id : 0,
        .messages = totals->messages - totals->withdrawn,
        .tags = totals->tags,
    };

    if (!gathering->receives) {
        route.call = builder->tracee->session->catalog.names[key->function];
        route.stack = places__stack(builder->tracee, key->function, key->place);
    }
    if (!gathering->receives && !totals->withdrawn && builder->rank->mpi_threads <= 1) {
        route.first_ns = totals->first_ns;
        route.last_ns = totals->last_ns;
    }
    g_array_append_val(gathering->receives ? builder->rank->receives : builder->rank->sends, route);
    return false;
}

void harvest__routes(struct harvest *harvest)
{
    g_autoptr(GList) builders = g_hash_table_get_values(harvest->builders);
    g_autoptr(GHashTable) comms =
        g_hash_table_new_full(harvest__hash_place, harvest__same_place, g_free, NULL);
    bool any = false;

    for (const GList *item = builders; item; item = item->next) {
        struct rank_builder *builder = item->data;

        any |= builder->rank->routes_are_whole = saw_every_message(builder);
        FOR_EACH_ELEMENT (struct communicator, comm, builder->rank->communicators) {
            struct place_key key = {.tracee_id = builder->tracee->id, .place = comm->id};

            if (comm->matched && comm->instances <= 1)
                g_hash_table_add(comms, g_memdup2(&key, sizeof(key)));
        }
    }
    if (!any)
        return;
    SWEEP_TABLE(harvest->session, sent_routes, take_route,
                (&(struct gathering){harvest, comms, false}));
    SWEEP_TABLE(harvest->session, received_routes, take_route,
                (&(struct gathering){harvest, comms, true}));
}
