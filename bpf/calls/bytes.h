/*
 * The bytes of a call, by the rules in docs/reference/figures.md. An argument that MPI ignores on
 * this rank is never read.
 */
#pragma once

#include "bpf/calls/topology.h"

#define LONG_ARRAY 8 /* entries from which the time spent on an array counts as extra cost */

/* The roles of the receive side follow those of the send side in the same order. */
enum side {
    SEND_SIDE = 0,
    RECV_SIDE = ROLE_RECV_BUF - ROLE_SEND_BUF,
};

/* The blocks first to first + count - 1 of one side, less those whose bit is set in absent. */
struct blocks {
    u32 side, first, count;
    u64 absent;
    u64 bytes; /* the result */
};

struct block_sum {
    const struct process *process;
    u64 counts, types;
    u64 uniform_count;
    u64 absent, total;
    u32 first, count_width;
    bool failed;
};

/* The atomic RMA calls have no count: they move one element. */
INLINE u64 uniform_count(const struct frame *frame, enum side side)
{
    return HAS(frame, ROLE_SEND_COUNT + side) ? COUNT_ARG(frame, ROLE_SEND_COUNT + side) : 1;
}

/* A call that moves nothing can name more bytes than a number holds. */
INLINE u64 product(struct frame *frame, u64 count, u64 size)
{
    if (!((count | size) >> 32) || count <= (1ULL << 62) / (size | 1))
        return count * size;
    frame->traffic.flags |= HANDLE_UNSIZED;
    return 0;
}

static long add_block(u32 round, struct block_sum *sum)
{
    u64 index = sum->first + round;
    u32 type_width = sum->process->layout.handle_bytes;
    u64 count = sum->uniform_count, size = 1, type;

    if (index < 64 && (sum->absent >> index & 1))
        return GO_ON;
    if (sum->counts && read_word(&count, sum->count_width, sum->counts + index * sum->count_width))
        sum->failed = true;
    else if (sum->types && count)
        sum->failed = read_word(&type, type_width, sum->types + index * type_width) ||
                      type_size(sum->process, type, &size);
    sum->total += count * size;
    return sum->failed ? STOP : GO_ON;
}

VERIFIED_ONCE int sum_blocks(struct process *process, struct frame *frame, struct blocks *blocks)
{
    struct block_sum sum = {.process = process};
    u64 size = 1;
    u32 side;

    if (!process || !frame || !blocks)
        return -1;
    side = blocks->side ? RECV_SIDE : SEND_SIDE;
    sum.counts = ARG(frame, ROLE_SEND_COUNTS + side);
    sum.types = ARG(frame, ROLE_SEND_TYPES + side);
    sum.uniform_count = uniform_count(frame, side);
    if (sum.counts || blocks->absent) {
        u64 began_ns = blocks->count > LONG_ARRAY ? cost_clock_ns() : 0;

        sum.count_width = frame->rule.flags & CALL_LARGE_COUNT ? sizeof(u64) : sizeof(int);
        sum.first = blocks->first;
        sum.absent = blocks->absent;
        if (repeat(blocks->count, add_block, &sum) < 0)
            sum.failed = true;
        if (began_ns)
            charge_since(process, frame, began_ns);
    } else {
        sum.total = sum.uniform_count * blocks->count;
    }
    if (sum.total && !sum.types && !sum.failed)
        sum.failed = type_size(process, HANDLE_ARG(process, frame, ROLE_SEND_TYPE + side), &size);
    if (sum.failed)
        frame->traffic.flags |= HANDLE_UNSIZED;
    blocks->bytes = product(frame, sum.total, size);
    return 0;
}

INLINE u64 bytes_of(struct process *process, struct frame *frame, enum side side, u32 first,
                    u32 count, u64 absent)
{
    struct blocks blocks = {.side = side, .first = first, .count = count, .absent = absent};

    sum_blocks(process, frame, &blocks);
    return blocks.bytes;
}

#define BLOCK(side, index) bytes_of(process, frame, side, index, 1, 0)
#define ALL_BLOCKS(side, count) bytes_of(process, frame, side, 0, count, 0)

/* As BLOCK, for a side that has no arrays, and without a call if its type is the usual one. */
INLINE u64 plain_bytes(struct process *process, struct frame *frame, enum side side)
{
    u64 count = uniform_count(frame, side);
    u64 type = HANDLE_ARG(process, frame, ROLE_SEND_TYPE + side);

    if (count && (type != frame->known_type || !type) && remember_type_size(process, frame, type))
        frame->traffic.flags |= HANDLE_UNSIZED;
    return product(frame, count, frame->type_bytes);
}

INLINE void measure_direct(struct process *process, struct frame *frame)
{
    struct traffic *traffic;
    bool sends, receives;
    u64 partitions;

    traffic = &frame->traffic;
    sends = HAS(frame, ROLE_SEND_TYPE);
    receives = HAS(frame, ROLE_RECV_TYPE);
    if (HAS(frame, ROLE_DEST) && INT_ARG(frame, ROLE_DEST) == process->layout.proc_null) {
        sends = false;
        receives &= frame->rule.transfer != TRANSFER_RMA;
    }
    if (HAS(frame, ROLE_SOURCE) && INT_ARG(frame, ROLE_SOURCE) == process->layout.proc_null)
        receives = false;
    if (frame->rule.freed_kind == HANDLE_MESSAGE &&
        object_is_predefined(&process->layout, HANDLE_MESSAGE, frame->freed))
        receives = false;
    if (HAS(frame, ROLE_OP) && HANDLE_ARG(process, frame, ROLE_OP) == process->layout.op_no_op)
        sends = false;
    partitions = HAS(frame, ROLE_PARTITIONS) ? INT_ARG(frame, ROLE_PARTITIONS) : 1;
    if (sends) {
        /* Of the calls that fetch, only compare-and-swap has no op. It sends two elements. */
        bool compares = frame->rule.transfer == TRANSFER_RMA && receives && !HAS(frame, ROLE_OP);

        traffic->sent = plain_bytes(process, frame, SEND_SIDE) * partitions << compares;
        traffic->flags |= HANDLE_SENDS;
    }
    if (receives) {
        traffic->received = plain_bytes(process, frame, RECV_SIDE) * partitions;
        if (frame->rule.transfer != TRANSFER_RMA)
            traffic->flags |= HANDLE_RECEIVES;
    }
    if (frame->rule.transfer == TRANSFER_P2P)
        traffic->flags |= HANDLE_MESSAGE_PASSING;
    /* MPICH runs such an exchange as a schedule, whose request keeps its last user's status. */
    if (HAS(frame, ROLE_DEST) && HAS(frame, ROLE_SOURCE) && HAS(frame, ROLE_NEW_REQUEST) &&
        process->layout.family != FAMILY_OPEN_MPI)
        traffic->flags |= HANDLE_STALE_STATUS;
}

VERIFIED_ONCE int measure_neighbours(struct process *process, struct frame *frame)
{
    struct topology *topology;

    if (!process || !frame)
        return 0;
    topology = topology_of(process, HANDLE_ARG(process, frame, ROLE_COMM));
    if (!topology) {
        frame->traffic.flags |= HANDLE_UNSIZED;
        return 0;
    }
    frame->traffic.received =
        bytes_of(process, frame, RECV_SIDE, 0, topology->in_degree, topology->in_absent);
    if (frame->rule.transfer == TRANSFER_NEIGHBOR_ALLTOALL)
        frame->traffic.sent =
            bytes_of(process, frame, SEND_SIDE, 0, topology->out_degree, topology->out_absent);
    else if (topology->out_degree > (u32)__builtin_popcountll(topology->out_absent))
        frame->traffic.sent = BLOCK(SEND_SIDE, 0);
    return 0;
}

VERIFIED_ONCE int measure_rooted(struct process *process, struct frame *frame,
                                 const struct comm_shape *shape)
{
    struct traffic *traffic;
    bool is_root, is_member;
    s32 root;

    if (!process || !frame || !shape)
        return 0;
    traffic = &frame->traffic;
    root = INT_ARG(frame, ROLE_ROOT);
    is_root = root == (shape->inter ? process->layout.root : shape->rank);
    /* On an intercommunicator the root's group has no blocks of its own. */
    is_member = !shape->inter || root >= 0;
    if (frame->rule.transfer == TRANSFER_BCAST) {
        if (is_root)
            traffic->sent = BLOCK(SEND_SIDE, 0);
        else if (is_member)
            traffic->received = BLOCK(RECV_SIDE, 0);
    } else if (frame->rule.transfer == TRANSFER_REDUCE) {
        traffic->sent = is_member ? BLOCK(SEND_SIDE, 0) : 0;
        traffic->received = is_root ? BLOCK(RECV_SIDE, 0) : 0;
    } else {
        bool gathers = frame->rule.transfer == TRANSFER_GATHER;
        enum side root_side = gathers ? RECV_SIDE : SEND_SIDE;
        enum side own_side = gathers ? SEND_SIDE : RECV_SIDE;
        u64 all = is_root ? ALL_BLOCKS(root_side, shape->remote_size) : 0;
        u64 own = 0;

        if (is_root && is_member &&
            ARG(frame, ROLE_SEND_BUF + own_side) == process->layout.in_place)
            all -= BLOCK(root_side, shape->rank);
        else if (is_member)
            own = BLOCK(own_side, 0);
        traffic->sent = gathers ? own : all;
        traffic->received = gathers ? all : own;
    }
    return 0;
}

VERIFIED_ONCE int measure_collective(struct process *process, struct frame *frame)
{
    struct comm_shape shape = {0};
    struct traffic *traffic;
    u64 own;

    if (!process || !frame)
        return 0;
    traffic = &frame->traffic;
    if (frame->rule.transfer != TRANSFER_ALLREDUCE &&
        comm_shape(process, HANDLE_ARG(process, frame, ROLE_COMM), &shape)) {
        traffic->flags |= HANDLE_UNSIZED;
        return 0;
    }
    switch (frame->rule.transfer) {
    case TRANSFER_ALLREDUCE:
    case TRANSFER_EXSCAN:
        traffic->sent = BLOCK(SEND_SIDE, 0);
        if (frame->rule.transfer == TRANSFER_ALLREDUCE || shape.rank)
            traffic->received = traffic->sent;
        return 0;
    case TRANSFER_REDUCE_SCATTER:
        traffic->sent = ALL_BLOCKS(RECV_SIDE, shape.size);
        traffic->received = BLOCK(RECV_SIDE, shape.rank);
        return 0;
    case TRANSFER_ALLGATHER:
    case TRANSFER_ALLTOALL:
        traffic->received = ALL_BLOCKS(RECV_SIDE, shape.remote_size);
        if (ARG(frame, ROLE_SEND_BUF) != process->layout.in_place) {
            traffic->sent = ALL_BLOCKS(
                SEND_SIDE, frame->rule.transfer == TRANSFER_ALLGATHER ? 1 : shape.remote_size);
            return 0;
        }
        own = BLOCK(RECV_SIDE, shape.rank);
        traffic->received -= own;
        traffic->sent = frame->rule.transfer == TRANSFER_ALLGATHER ? own : traffic->received;
        return 0;
    default:
        return measure_rooted(process, frame, &shape);
    }
}

/* Fills the frame's traffic, for a call that succeeded. */
INLINE void measure_traffic(struct process *process, struct frame *frame)
{
    if (frame->rule.transfer == TRANSFER_NONE)
        return;
    if (process->layout.family == FAMILY_UNKNOWN)
        frame->traffic.flags = HANDLE_UNSIZED;
    else if (frame->rule.transfer <= TRANSFER_FILE)
        measure_direct(process, frame);
    else if (frame->rule.transfer >= TRANSFER_NEIGHBOR_ALLGATHER)
        measure_neighbours(process, frame);
    else
        measure_collective(process, frame);
}
