#include "mpi/pending.h"

/* The readers of bpf/objects/objects.h take no context. */
static struct space *space_being_read;

static long target_read(void *to, u32 size, u64 address)
{
    return space__read(space_being_read, address, to, size);
}

#include "bpf/objects/objects.h"

s32 pending__world_rank(const struct target *target, const struct mpi_layout *layout, u64 comm,
                        s32 peer)
{
    s32 rank;

    space_being_read = target->space;
    return object_world_rank(layout, comm, peer, &rank) ? -1 : rank;
}

u32 pending__peer_count(const struct target *target, const struct mpi_layout *layout, u64 comm,
                        bool *is_inter)
{
    struct comm_shape shape;

    space_being_read = target->space;
    if (!comm || object_comm_shape(layout, comm, &shape))
        return 0;
    *is_inter = shape.inter;
    return shape.remote_size;
}

bool pending__is_predefined(const struct target *target, const struct mpi_layout *layout,
                            enum handle_kind kind, u64 handle)
{
    space_being_read = target->space;
    return object_is_predefined(layout, kind, handle);
}
