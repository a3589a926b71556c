#include "mpi/mpich_requests.h"
#include "mpi/shapes.h"

#define MAX_SHARED 8

/* The shared requests of a library that has one of each kind, as Intel MPI does. */
enum {
    SHARED_SEND,
    SHARED_RECEIVE,
    SHARED_COLLECTIVE,
    SHARED_ONE_SIDED,
    SHARED_KINDS
};

bool mpich_requests__counter(const struct mpich_request *request, u64 address, u32 *counter)
{
    u64 at = request->counter_address - address;

    if (at > sizeof(*request) - sizeof(*counter))
        return false;
    memcpy(counter, (const u8 *)request + at, sizeof(*counter));
    return true;
}

/*
 * From 3.4 on they are builtin. MPICH 3.3 and the previews of 3.4, from which Intel MPI and Cray
 * MPICH 8 derive, take them first of all from the pool and keep them: a send, and perhaps one each
 * of further kinds. They are complete, and belong to no communicator.
 */
u8 mpich_requests__count_shared(const struct target *target, u8 pool_kind_at)
{
    struct mpich_request request;
    struct pool_view pool;
    u32 count = 0, last_kind = 0, counter;

    if (pool_kind_at != MPICH_3_POOL_KIND_AT ||
        !mpich_pool__find(target, MPICH_REQUEST, pool_kind_at, &pool))
        return 0;
    for (; count < MIN(pool.objects.direct_count, MAX_SHARED); count++) {
        u64 address = pool.objects.direct + (u64)count * pool.objects.object_bytes;

        if (space__read(target->space, address, &request, sizeof(request)) || !request.references ||
            (count ? request.kind <= last_kind : request.kind != MPICH_SEND) ||
            !mpich_requests__counter(&request, address, &counter) || counter || request.after[2] ||
            MPICH_KIND(target__u32(target, request.after[0])) == MPICH_COMM)
            break;
        last_kind = request.kind;
    }
    return count;
}

/* Returns 0 if it is not known. Libraries derived from version 3 have added kinds of their own. */
static u32 collective_kind(const struct target *target, const struct pool_view *pool,
                           const struct mpich_layout *layout)
{
    u64 shared = pool->objects.direct + (u64)SHARED_COLLECTIVE * pool->objects.object_bytes;

    if (pool->kind_at != MPICH_3_POOL_KIND_AT)
        return layout->version == 5 || module__find_symbol(target->module, "MPIX_Stream_create")
                   ? MPICH_4_1_COLLECTIVE
                   : MPICH_4_COLLECTIVE;
    if (layout->shared_requests == SHARED_KINDS)
        return target__u32(target, shared + offsetof(struct mpich_request, kind));
    if (module__find_symbol(target->module, "MPI_Barrier_init") ||
        module__find_symbol(target->module, "MPIX_Barrier_init") ||
        module__find_symbol(target->module, "MPI_Psend_init"))
        return 0;
    return MPICH_3_COLLECTIVE;
}

bool mpich_requests__is_collective(const struct target *target, const struct pool_view *pool,
                                   const struct mpich_layout *layout, u32 kind)
{
    u32 collective = collective_kind(target, pool, layout);

    return (collective && kind == collective) ||
           (collective >= MPICH_4_COLLECTIVE && kind == MPICH_PERSISTENT_COLLECTIVE);
}
