/* MPICH's request pools say what is pending, sometimes on which communicator, never with whom. */
#include "mpi/mpich_pool.h"
#include "mpi/mpich_requests.h"
#include "mpi/pending.h"
#include "mpi/shapes.h"

#define BLOCK_REQUESTS 1024
#define MAX_BLOCKS 64
#define MAX_POOL_BYTES 256

struct search {
    const struct target *target;
    const struct mpi_layout *layout;
    GArray *found;
};

/*
 * Collectives run in part on two hidden communicators, of a node's ranks and of the nodes' first
 * ranks. The world's have the context ids 2 and 4 where MPI_COMM_SELF has 16, in a word that holds
 * one id or the same one twice.
 */
static bool serves_world(const struct search *search, u64 comm)
{
    const struct mpich_layout *mpich = &search->layout->mpich;
    u64 at = (mpich->version == 4 ? mpich->comm_sizes_at : offsetof(struct mpich5_comm, rank)) -
             sizeof(u32);
    u32 self = target__u32(search->target, mpich->comms.builtin + mpich->comms.object_bytes + at);
    u32 context = target__u32(search->target, comm + at);

    return (u16)self == 16 && (context == self / 8 || context == self / 4);
}

static u64 comm_of(const struct search *search, const struct mpich_request *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(request->after); i++) {
        u32 handle = target__u32(search->target, request->after[i]);

        if (MPICH_KIND(handle) != MPICH_COMM || MPICH_STORAGE(handle) == MPICH_NULL)
            continue;
        if (handle == MPICH_COMM_WORLD || serves_world(search, request->after[i]))
            return search->layout->comm_world;
        return search->layout->family == FAMILY_ABI ? request->after[i] : handle;
    }
    return 0;
}

static bool search_block(const struct search *search, u64 block, u32 count, u32 stride)
{
    g_autofree u8 *copy = g_malloc((size_t)count * stride);
    struct mpich_request request;

    if (space__read(search->target->space, block, copy, (size_t)count * stride))
        return false;
    for (u64 at = 0; at < (u64)count * stride; at += stride) {
        memcpy(&request, copy + at, sizeof(request));
        if (MPICH_KIND(request.handle) != MPICH_REQUEST)
            return false;
        if (!request.references || (request.kind != MPICH_SEND && request.kind != MPICH_RECEIVE))
            continue;

        u32 counter;

        if (!mpich_requests__counter(&request, block + at, &counter) ||
            search->found->len == MAX_PENDING)
            return false;
        if (counter)
            g_array_append_vals(
                search->found,
                &(struct pending){search->layout->family == FAMILY_ABI ? block + at
                                                                       : request.handle,
                                  comm_of(search, &request), 0, NOT_KNOWN, NOT_KNOWN,
                                  request.kind == MPICH_SEND, false, false},
                1);
    }
    return true;
}

bool pending__of_mpich(const struct target *target, const struct mpi_layout *layout, GArray *found)
{
    const struct search search = {target, layout, found};
    struct pool_view pool, next;
    const struct mpich_pool *requests = &pool.objects;

    if (!mpich_pool__find(target, MPICH_REQUEST, layout->mpich.pool_kind_at, &pool) ||
        pool.block_count > MAX_BLOCKS || requests->direct_count > BLOCK_REQUESTS ||
        requests->object_bytes - sizeof(struct mpich_request) >= 4096 ||
        !search_block(&search, requests->direct, requests->direct_count, requests->object_bytes))
        return false;
    for (u32 i = 0; i < pool.block_count; i++) {
        u64 block =
            target__pointer(target, target__pointer(target, requests->indirect) + i * sizeof(u64));

        /* A build with larger blocks has a request where these should end. */
        if (!search_block(&search, block, BLOCK_REQUESTS, requests->object_bytes) ||
            target__u32(target, block + (u64)BLOCK_REQUESTS * requests->object_bytes) ==
                target__u32(target, block) + BLOCK_REQUESTS)
            return false;
    }
    /* The pools that follow serve further channels, of which a default build uses none. */
    for (u64 at = sizeof(u64); at < MAX_POOL_BYTES; at += sizeof(u64))
        if (mpich_pool__read(target, pool.address + at, MPICH_REQUEST, pool.kind_at, &next) &&
            next.in_use)
            return false;
    return true;
}

/* Of the first pool's requests only. The caller checks the result. */
static u64 address_of(const struct target *target, const struct pool_view *pool, u32 handle)
{
    const struct mpich_pool *requests = &pool->objects;
    u64 index = MPICH_INDEX(handle);

    if (MPICH_STORAGE(handle) != MPICH_INDIRECT)
        return requests->direct + index * requests->object_bytes;
    for (u32 i = 0; i < MIN(pool->block_count, MAX_BLOCKS); i++) {
        u64 block =
            target__pointer(target, target__pointer(target, requests->indirect) + i * sizeof(u64));
        u32 in_block = handle - target__u32(target, block);

        if (in_block < BLOCK_REQUESTS)
            return block + (u64)in_block * requests->object_bytes;
    }
    return 0;
}

struct request_facts pending__mpich_request(const struct target *target,
                                            const struct mpi_layout *layout, u64 handle)
{
    struct mpich_request request;
    struct pool_view pool;
    u32 counter;

    if (!mpich_pool__find(target, MPICH_REQUEST, layout->mpich.pool_kind_at, &pool) ||
        space__read(target->space,
                    layout->family == FAMILY_ABI ? handle : address_of(target, &pool, handle),
                    &request, sizeof(request)) ||
        (layout->family == FAMILY_ABI ? MPICH_KIND(request.handle) != MPICH_REQUEST
                                      : request.handle != handle) ||
        space__read(target->space, request.counter_address, &counter, sizeof(counter)))
        return (struct request_facts){0};
    return (struct request_facts){
        true, !counter, mpich_requests__is_collective(target, &pool, &layout->mpich, request.kind),
        comm_of(&(struct search){target, layout, NULL}, &request)};
}
