#include "mpi/ob1.h"

#include "base/log.h"
#include "mpi/shapes.h"

#define COMM_WORDS 64
#define STATE_WORDS 48
/* The state has a header and a counter, a mutex, the ANY_SOURCE list, a mutex, then the peers. */
#define STATE_HEADER_BYTES 24

struct list {
    u64 class, references;
    u64 sentinel[5];
    u64 length;
};

struct peer_state {
    u64 class, references;
    u64 proc;
    u64 sequence_numbers, out_of_order;
    struct list posted, unexpected;
};

struct peer_table {
    u64 items, count;
};

static bool find_lists(struct opal *opal, u64 state)
{
    for (unsigned at = STATE_HEADER_BYTES; at < STATE_WORDS * sizeof(u64); at += sizeof(u64)) {
        if (opal__is_a(opal, state + at, "opal_list_t")) {
            opal->ob1.list_class = target__pointer(&opal->mpi, state + at);
            opal->ob1.wild_at = at;
            opal->ob1.peers_at = at + sizeof(struct list) + at - STATE_HEADER_BYTES;
            return true;
        }
    }
    return false;
}

static bool discover(struct opal *opal, u64 comm, GError **error)
{
    for (unsigned at = opal->layout.openmpi.comm_groups_at; at < COMM_WORDS * sizeof(u64);
         at += sizeof(u64)) {
        u64 state = target__pointer(&opal->mpi, comm + at);

        if (!opal__is_a(opal, state, "mca_pml_ob1_comm_t"))
            continue;
        if (!find_lists(opal, state))
            return fail(error, "this build of ob1 keeps its queues in an unknown form");
        opal->ob1.state_at = at;
        opal->ob1.comm_class = target__pointer(&opal->mpi, state);
        return true;
    }
    return fail(error, "the communicator has no ob1 queues; start the job with --mca pml ob1");
}

static bool is_sound(const struct opal *opal, const struct list *list)
{
    return list->class == opal->ob1.list_class && list->length <= G_MAXUINT32;
}

static bool refuse_torn(GError **error)
{
    return fail(error, "the queues are being changed, or are corrupt; try again");
}

bool ob1__read_comm(struct opal *opal, u64 comm, struct ob1_comm *state, GError **error)
{
    if (!opal->ob1.comm_class && !discover(opal, comm, error))
        return false;

    u64 address = target__pointer(&opal->mpi, comm + opal->ob1.state_at);
    struct peer_table table;
    struct list wild;

    if (target__pointer(&opal->mpi, address) != opal->ob1.comm_class ||
        space__read(opal->mpi.space, address + opal->ob1.wild_at, &wild, sizeof(wild)) ||
        space__read(opal->mpi.space, address + opal->ob1.peers_at, &table, sizeof(table)) ||
        !is_sound(opal, &wild) || !table.count || table.count != opal__peer_count(opal, comm))
        return refuse_torn(error);
    *state = (struct ob1_comm){table.count, table.items, wild.length};
    return true;
}

/* A peer has no state until it is first used. */
static bool read_peer(struct opal *opal, u64 address, struct ob1_peer *peer)
{
    struct peer_state state;

    *peer = (struct ob1_peer){0};
    if (!address)
        return true;
    if (!opal->ob1.peer_class && opal__is_a(opal, address, "mca_pml_ob1_comm_proc_t"))
        opal->ob1.peer_class = target__pointer(&opal->mpi, address);
    if (space__read(opal->mpi.space, address, &state, sizeof(state)) || !state.class ||
        state.class != opal->ob1.peer_class || !is_sound(opal, &state.posted) ||
        !is_sound(opal, &state.unexpected))
        return false;
    *peer = (struct ob1_peer){state.unexpected.length, state.posted.length, state.proc};
    return true;
}

bool ob1__read_peers(struct opal *opal, const struct ob1_comm *state, u32 first, u32 count,
                     struct ob1_peer *peers, GError **error)
{
    g_autofree u64 *addresses = g_new(u64, count);

    if (space__read(opal->mpi.space, state->peers + first * sizeof(u64), addresses,
                    count * sizeof(u64)))
        return refuse_torn(error);
    for (u32 i = 0; i < count; i++) {
        if (!read_peer(opal, addresses[i], &peers[i]))
            return refuse_torn(error);
    }
    return true;
}

s32 ob1__world_rank(const struct opal *opal, const struct ob1_peer *peer)
{
    const struct openmpi_layout *layout = &opal->layout.openmpi;
    struct openmpi_name name;

    if (!(opal->layout.readable & READABLE_PEERS) ||
        space__read(opal->mpi.space, peer->proc + layout->proc_name_at, &name, sizeof(name)) ||
        name.job != layout->job_number || name.rank >= (u32)opal->layout.world_size)
        return -1;
    return (s32)name.rank;
}
