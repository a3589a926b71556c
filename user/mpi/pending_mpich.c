/* MPICH's request pools say what is pending, sometimes on which communicator, never with whom. */
#include "mpi/pending.h"
#include "mpi/shapes.h"

#define BLOCK_REQUESTS 1024
#define MAX_BLOCKS 64
#define KIND_SEND 1
#define KIND_RECEIVE 2

struct pool {
    u64 available, initialized, blocks;
    u32 block_count, counters[2]; /* the larger is of the requests in all blocks */
    u32 kind_and_size[3];         /* version 5 has one more counter before them */
    u64 direct;
    u32 direct_count;
};

struct request {
    u32 handle, references, kind;
    u32 counter_5; /* by version, its completion counter is before or after the pointer to it */
    u64 counter_address;
    u32 counter_4;
    u64 after[2]; /* the communicator is the first or the second, by version */
};

struct search {
    const struct target *target;
    const struct mpi_layout *layout;
    GArray *found;
};

static const u32 *kind_and_size(const struct pool *pool)
{
    return &pool->kind_and_size[pool->kind_and_size[2] != 0];
}

static bool read_pool(const struct target *target, u64 address, struct pool *pool)
{
    return !space__read(target->space, address, pool, sizeof(*pool)) &&
           kind_and_size(pool)[0] == MPICH_REQUEST &&
           kind_and_size(pool)[1] - sizeof(struct request) < 4096 &&
           pool->direct_count - 1 < BLOCK_REQUESTS;
}

static bool is_pool_array(const struct target *target, u64 address, void *unused G_GNUC_UNUSED)
{
    struct address_span data = target__data(target);
    struct pool pool;

    return read_pool(target, address, &pool) && pool.direct >= data.start && pool.direct < data.end;
}

static u64 comm_of(const struct search *search, const struct request *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(request->after); i++) {
        u32 handle = target__u32(search->target, request->after[i]);

        if (MPICH_KIND(handle) != MPICH_COMM || MPICH_STORAGE(handle) == MPICH_NULL)
            continue;
        if (handle == MPICH_COMM_WORLD)
            return search->layout->comm_world;
        return search->layout->family == FAMILY_ABI ? request->after[i] : handle;
    }
    return 0;
}

static bool search_block(const struct search *search, u64 block, u32 count, u32 stride)
{
    g_autofree u8 *copy = g_malloc((size_t)count * stride);
    struct request request;

    if (space__read(search->target->space, block, copy, (size_t)count * stride))
        return false;
    for (u64 at = 0; at < (u64)count * stride; at += stride) {
        memcpy(&request, copy + at, sizeof(request));
        if (MPICH_KIND(request.handle) != MPICH_REQUEST)
            return false;
        if (!request.references || (request.kind != KIND_SEND && request.kind != KIND_RECEIVE))
            continue;

        u64 counter_at = request.counter_address - (block + at);

        if ((counter_at != offsetof(struct request, counter_5) &&
             counter_at != offsetof(struct request, counter_4)) ||
            search->found->len == MAX_PENDING)
            return false;
        if (counter_at == offsetof(struct request, counter_4) ? request.counter_4
                                                              : request.counter_5)
            g_array_append_vals(search->found,
                                &(struct pending){search->layout->family == FAMILY_ABI
                                                      ? block + at
                                                      : request.handle,
                                                  comm_of(search, &request), 0, NOT_KNOWN,
                                                  NOT_KNOWN, request.kind == KIND_SEND, false},
                                1);
    }
    return true;
}

bool pending__of_mpich(const struct target *target, const struct mpi_layout *layout, GArray *found)
{
    static struct pattern pools = {"MPIR_Request_mem", MPICH_REQUEST, {36, 40}, is_pool_array, 0};
    const struct search search = {target, layout, found};
    u64 address = target__search(target, &pools, NULL);
    struct pool pool, next;

    if (!address || !read_pool(target, address, &pool) || pool.block_count > MAX_BLOCKS ||
        !search_block(&search, pool.direct, pool.direct_count, kind_and_size(&pool)[1]))
        return false;
    if (MAX(pool.counters[0], pool.counters[1]) !=
        pool.direct_count + pool.block_count * BLOCK_REQUESTS)
        return false;
    for (u32 i = 0; i < pool.block_count; i++)
        if (!search_block(&search, target__pointer(target, pool.blocks + i * sizeof(u64)),
                          BLOCK_REQUESTS, kind_and_size(&pool)[1]))
            return false;
    /* The pools that follow serve further channels, of which a default build uses none. */
    for (u64 at = address + sizeof(pool); at < address + 4 * sizeof(pool); at += sizeof(u64))
        if (read_pool(target, at, &next) && (u32)next.initialized)
            return false;
    return true;
}
