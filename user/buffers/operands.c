#include "buffers/operands.h"

#include "mpi/calls.h"

/* The roles of the receive side follow those of the send side in the same order. */
enum side {
    SEND = 0,
    RECV = ROLE_RECV_BUF - ROLE_SEND_BUF,
};

#define NO_BLOCK (-1)

struct reading {
    const struct mpi_process *mpi;
    const struct mpi_layout *layout;
    struct datatypes *types;
    const struct call_note *call;
    const struct call_rule *rule;
    struct operands result;
};

/* Blocks first to first + count - 1 of a side, less one, and less those with a bit in absent. */
struct blocks {
    enum side side;
    s64 first, count, except;
    u64 absent;
};

static bool has(const struct reading *reading, unsigned role)
{
    return reading->rule->position[role];
}

static u64 argument(const struct reading *reading, unsigned role)
{
    return reading->call->args[reading->rule->position[role]];
}

static size_t count_bytes(const struct reading *reading)
{
    return reading->rule->flags & CALL_LARGE_COUNT ? sizeof(s64) : sizeof(s32);
}

static s64 as_count(const struct reading *reading, u64 value)
{
    return count_bytes(reading) == sizeof(s32) ? (s32)value : (s64)value;
}

/* The atomic RMA calls have no count: they move one element. */
static s64 uniform_count(const struct reading *reading, enum side side)
{
    return has(reading, ROLE_SEND_COUNT + side)
               ? as_count(reading, argument(reading, ROLE_SEND_COUNT + side))
               : 1;
}

/* An empty array if the call has no such argument. */
static s64 *array(const struct reading *reading, unsigned role, s64 count, size_t width)
{
    return memory__read_numbers(reading->mpi->pid, argument(reading, role),
                                has(reading, role) ? count : 0, width);
}

static bool is_in_place(const struct reading *reading, enum side side)
{
    return argument(reading, ROLE_SEND_BUF + side) == reading->layout->in_place;
}

/* Adds count elements, from the one that lies skipped extents after base. */
static void add(struct reading *reading, enum use use, s64 base, s64 skipped, s64 count, u64 handle)
{
    const struct datatype *type = count ? datatypes__find(reading->types, handle) : NULL;
    struct footprint *memory = reading->result.memory[use];

    if (type && count > 0)
        reading->result.bytes[use] += (u64)count * type->size;
    if (type && (use == USE_WRITE || !type->only_for_receives))
        footprint__add_copies(memory, type->map, footprint__offset(base, skipped, type->extent),
                              count, type->extent);
    else if (count)
        footprint__give_up(memory);
}

static void add_elements(struct reading *reading, enum use use, enum side side, s64 count)
{
    add(reading, use, (s64)argument(reading, ROLE_SEND_BUF + side), 0, count,
        argument(reading, ROLE_SEND_TYPE + side));
}

static void add_whole(struct reading *reading, enum use use, enum side side)
{
    add_elements(reading, use, side, uniform_count(reading, side));
}

static void add_blocks(struct reading *reading, enum use use, struct blocks blocks)
{
    enum side side = blocks.side;
    s64 end = blocks.first + blocks.count, base = (s64)argument(reading, ROLE_SEND_BUF + side);
    bool typed = has(reading, ROLE_SEND_TYPES + side);
    bool wide = typed && reading->rule->transfer == TRANSFER_NEIGHBOR_ALLTOALL;
    g_autofree s64 *counts = array(reading, ROLE_SEND_COUNTS + side, end, count_bytes(reading));
    g_autofree s64 *places =
        array(reading, ROLE_SEND_DISPLS + side, end, wide ? sizeof(s64) : count_bytes(reading));
    g_autofree s64 *handles =
        array(reading, ROLE_SEND_TYPES + side, end, reading->layout->handle_bytes);
    u64 type = argument(reading, ROLE_SEND_TYPE + side);
    s64 each = uniform_count(reading, side);

    if (!counts || !places || !handles || end > MAX_ARRAY_ENTRIES) {
        footprint__give_up(reading->result.memory[use]);
        return;
    }
    for (s64 i = blocks.first; i < end; i++) {
        if (i == blocks.except || (i < 64 && (blocks.absent >> i & 1)))
            continue;
        if (typed)
            add(reading, use, footprint__offset(base, places[i], 1), 0, counts[i], handles[i]);
        else if (has(reading, ROLE_SEND_COUNTS + side))
            add(reading, use, base, places[i], counts[i], type);
        else
            add(reading, use, base, footprint__offset(0, i, each), each, type);
    }
}

static void add_all(struct reading *reading, enum use use, enum side side, s64 except)
{
    add_blocks(reading, use, (struct blocks){side, 0, reading->call->remote_size, except, 0});
}

static bool is_null_peer(const struct reading *reading, unsigned role)
{
    return has(reading, role) && (s32)argument(reading, role) == reading->layout->proc_null;
}

static void read_direct(struct reading *reading)
{
    const struct call_rule *rule = reading->rule;
    bool is_rma = rule->transfer == TRANSFER_RMA;
    bool sends = has(reading, ROLE_SEND_BUF) && !is_null_peer(reading, ROLE_DEST);
    bool receives =
        has(reading, ROLE_RECV_BUF) && !is_null_peer(reading, is_rma ? ROLE_DEST : ROLE_SOURCE);

    if (rule->freed_kind == HANDLE_MESSAGE &&
        mpi_process__is_predefined(reading->mpi, HANDLE_MESSAGE, reading->call->freed))
        receives = false;
    if (has(reading, ROLE_OP) &&
        mpi_process__handle(reading->mpi, argument(reading, ROLE_OP)) == reading->layout->op_no_op)
        sends = false;
    if (receives && rule->position[ROLE_SEND_BUF] == rule->position[ROLE_RECV_BUF])
        sends = false;
    if (sends)
        add_whole(reading, USE_READ, SEND);
    if (receives)
        add_whole(reading, USE_WRITE, RECV);
    /* Of the calls that fetch, only compare-and-swap has no op. */
    if (is_rma && sends && receives && !has(reading, ROLE_OP))
        add(reading, USE_READ, (s64)reading->call->args[2], 0, 1,
            argument(reading, ROLE_SEND_TYPE));
    /* The program may use each partition at its own time, which is not followed. */
    if (has(reading, ROLE_PARTITIONS) && (sends || receives)) {
        footprint__give_up(reading->result.memory[sends ? USE_READ : USE_WRITE]);
        reading->result.bytes[sends ? USE_READ : USE_WRITE] *=
            (u32)argument(reading, ROLE_PARTITIONS);
    }
}

static void read_rooted(struct reading *reading)
{
    const struct call_note *call = reading->call;
    s32 root = (s32)argument(reading, ROLE_ROOT);
    bool is_root = root == (call->inter ? reading->layout->root : call->rank);
    /* On an intercommunicator the root's group has no blocks of its own. */
    bool is_member = !call->inter || root >= 0;
    bool scatters = reading->rule->transfer == TRANSFER_SCATTER;
    enum side own_side = scatters ? RECV : SEND;
    bool in_place = is_root && is_member && is_in_place(reading, own_side);

    if (reading->rule->transfer == TRANSFER_BCAST) {
        if (is_root || is_member)
            add_whole(reading, is_root ? USE_READ : USE_WRITE, SEND);
        return;
    }
    if (is_member && !in_place)
        add_whole(reading, scatters ? USE_WRITE : USE_READ, own_side);
    if (is_root && reading->rule->transfer == TRANSFER_REDUCE)
        add_whole(reading, USE_WRITE, RECV);
    else if (is_root)
        add_all(reading, scatters ? USE_READ : USE_WRITE, scatters ? SEND : RECV,
                in_place ? call->rank : NO_BLOCK);
}

static void read_reduce_scatter(struct reading *reading)
{
    const struct call_note *call = reading->call;
    g_autofree s64 *counts = array(reading, ROLE_RECV_COUNTS, call->size, count_bytes(reading));
    s64 own = uniform_count(reading, RECV), total = footprint__offset(0, own, call->size);

    if (!counts) {
        footprint__give_up(reading->result.memory[USE_WRITE]);
        return;
    }
    if (has(reading, ROLE_RECV_COUNTS)) {
        own = counts[call->rank];
        total = 0;
        for (s32 i = 0; i < call->size; i++)
            total = footprint__offset(total, counts[i], 1);
    }
    if (!is_in_place(reading, SEND))
        add_elements(reading, USE_READ, SEND, total);
    add_elements(reading, USE_WRITE, RECV, is_in_place(reading, SEND) ? total : own);
}

static void read_neighbours(struct reading *reading)
{
    const struct call_note *call = reading->call;

    add_blocks(reading, USE_WRITE,
               (struct blocks){RECV, 0, call->in_degree, NO_BLOCK, call->in_absent});
    if (reading->rule->transfer == TRANSFER_NEIGHBOR_ALLTOALL)
        add_blocks(reading, USE_READ,
                   (struct blocks){SEND, 0, call->out_degree, NO_BLOCK, call->out_absent});
    else if (call->out_degree > (u32)__builtin_popcountll(call->out_absent))
        add_whole(reading, USE_READ, SEND);
}

static void read_collective(struct reading *reading)
{
    const struct call_note *call = reading->call;
    bool in_place = is_in_place(reading, SEND);

    switch (reading->rule->transfer) {
    case TRANSFER_ALLREDUCE:
    case TRANSFER_EXSCAN:
        if (!in_place)
            add_whole(reading, USE_READ, SEND);
        if (reading->rule->transfer == TRANSFER_ALLREDUCE || call->rank)
            add_whole(reading, USE_WRITE, RECV);
        else if (in_place)
            add_whole(reading, USE_READ, RECV);
        break;
    case TRANSFER_REDUCE_SCATTER:
        read_reduce_scatter(reading);
        break;
    case TRANSFER_ALLGATHER:
        if (in_place)
            add_blocks(reading, USE_READ, (struct blocks){RECV, call->rank, 1, NO_BLOCK, 0});
        else
            add_whole(reading, USE_READ, SEND);
        add_all(reading, USE_WRITE, RECV, in_place ? call->rank : NO_BLOCK);
        break;
    case TRANSFER_ALLTOALL:
        if (!in_place)
            add_all(reading, USE_READ, SEND, NO_BLOCK);
        add_all(reading, USE_WRITE, RECV, NO_BLOCK);
        break;
    default:
        read_rooted(reading);
    }
}

/* Argument positions. The other buffer holds packed bytes if there is a position within it. */
static const struct local_user {
    const char *name, *large_name;
    u8 typed, count, type, other, position;
    enum use typed_use;
} local_users[] = {
    {"MPI_Pack", "MPI_Pack_c", 1, 2, 3, 4, 6, USE_READ},
    {"MPI_Unpack", "MPI_Unpack_c", 4, 5, 6, 1, 3, USE_WRITE},
    {"MPI_Reduce_local", "MPI_Reduce_local_c", 1, 3, 4, 2, 0, USE_READ},
};

static const struct local_user *local_user(unsigned function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(local_users); i++) {
        if (!g_strcmp0(call_table[function].name, local_users[i].name) ||
            !g_strcmp0(call_table[function].name, local_users[i].large_name))
            return &local_users[i];
    }
    return NULL;
}

bool operands__is_local_user(unsigned function)
{
    return local_user(function) != NULL;
}

static void read_local(struct reading *reading, const struct local_user *user)
{
    const u64 *args = reading->call->args;
    s64 count = as_count(reading, args[user->count]);
    enum use other_use = user->typed_use == USE_READ ? USE_WRITE : USE_READ;

    add(reading, user->typed_use, (s64)args[user->typed], 0, count, args[user->type]);
    if (!user->position) {
        add(reading, other_use, (s64)args[user->other], 0, count, args[user->type]);
        return;
    }

    g_autofree s64 *position =
        memory__read_numbers(reading->mpi->pid, args[user->position], 1, count_bytes(reading));

    if (position)
        footprint__add(reading->result.memory[other_use],
                       footprint__offset((s64)args[user->other], *position, 1),
                       (s64)reading->result.bytes[user->typed_use]);
}

struct operands operands__of(const struct mpi_process *mpi, struct datatypes *types,
                             const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;
    struct reading reading = {mpi,  mpi->layout, types,
                              call, rule,        {.memory = {footprint__new(), footprint__new()}}};
    bool neighbourly = rule->transfer >= TRANSFER_NEIGHBOR_ALLGATHER;

    if (rule->transfer == TRANSFER_NONE) {
        const struct local_user *user = local_user(call->note.function);

        if (user)
            read_local(&reading, user);
    } else if (rule->transfer <= TRANSFER_FILE) {
        read_direct(&reading);
    } else if (neighbourly ? !call->has_neighbours : !call->size) {
        footprint__give_up(reading.result.memory[USE_WRITE]);
    } else if (neighbourly) {
        read_neighbours(&reading);
    } else {
        read_collective(&reading);
    }
    for (int use = 0; use < USE_COUNT; use++)
        footprint__seal(reading.result.memory[use]);
    return reading.result;
}
