/*
 * Reads MPI objects from the traced process, as BPF or as plain C. The includer first defines
 *
 *     long target_read(void *to, u32 size, u64 address);
 *
 * which returns 0 on success. Readers return 0, or a negative number if the object cannot be read
 * or fails a check; their results are then meaningless.
 */
#pragma once

#include "bpf/objects/mpich.h"
#include "bpf/objects/openmpi.h"

OBJECT_READER int object_type_size(const struct mpi_layout *layout, u64 type, u64 *size)
{
    if (!(layout->readable & READABLE_TYPES) || type == layout->null_handle[HANDLE_DATATYPE])
        return OBJECT_UNREADABLE;
    if (layout->family == FAMILY_OPEN_MPI)
        return openmpi_type_size(layout, type, size);
    return mpich_type_size(layout, type, size);
}

OBJECT_READER int object_comm_shape(const struct mpi_layout *layout, u64 comm,
                                    struct comm_shape *shape)
{
    if (!(layout->readable & READABLE_COMMS))
        return OBJECT_UNREADABLE;
    if (comm == layout->comm_world || comm == layout->comm_self) {
        shape->rank = comm == layout->comm_world ? layout->world_rank : 0;
        shape->size = comm == layout->comm_world ? layout->world_size : 1;
        shape->remote_size = shape->size;
        shape->inter = false;
        return layout->world_size ? 0 : OBJECT_UNREADABLE;
    }
    if (layout->family == FAMILY_OPEN_MPI)
        return openmpi_comm_shape(layout, comm, shape);
    return mpich_comm_shape(layout, mpich_comm_address(layout, comm), shape);
}

/* peer is a rank in the remote group of an intercommunicator. Fails for another job's process. */
OBJECT_READER int object_world_rank(const struct mpi_layout *layout, u64 comm, s32 peer,
                                    s32 *world_rank)
{
    if (peer < 0)
        return OBJECT_UNREADABLE;
    if (layout->world_size && comm == layout->comm_world)
        return object_accept_rank(layout, peer, world_rank);
    if (layout->world_size && comm == layout->comm_self)
        return object_accept_rank(layout, peer ? -1 : layout->world_rank, world_rank);
    if (!(layout->readable & READABLE_PEERS))
        return OBJECT_UNREADABLE;
    if (layout->family == FAMILY_OPEN_MPI)
        return openmpi_world_rank(layout, comm, peer, world_rank);
    return mpich_world_rank(layout, mpich_comm_address(layout, comm), peer, world_rank);
}

/* For a communicator that MPI_Dist_graph_create has just returned. */
OBJECT_READER int object_new_graph(const struct mpi_layout *layout, u64 comm,
                                   struct graph_view *view)
{
    if (!(layout->readable & READABLE_COMMS) ||
        (layout->family == FAMILY_OPEN_MPI
             ? openmpi_graph(layout, comm, view)
             : mpich_new_graph(layout, mpich_comm_address(layout, comm), view)))
        return OBJECT_UNREADABLE;
    return view->in_degree < 0 || view->out_degree < 0 ? OBJECT_UNREADABLE : 0;
}

OBJECT_READER int object_status(const struct mpi_layout *layout, u64 address,
                                struct status_view *view)
{
    if (!(layout->readable & READABLE_STATUS))
        return OBJECT_UNREADABLE;
    if (layout->family == FAMILY_OPEN_MPI)
        return openmpi_status(address, view);
    return mpich_status(layout, address, view);
}

/* Whether the handle is one that nobody has to free. A shared request is not. */
/* Most predefined objects. It reads no memory, so it is safe on an argument that MPI ignores. */
OBJECT_READER bool object_is_builtin(const struct mpi_layout *layout, u64 handle)
{
    if (layout->family == FAMILY_OPEN_MPI)
        return !handle || openmpi_is_builtin(layout, handle);
    return layout->family != FAMILY_UNKNOWN && mpich_is_builtin(layout, handle);
}

OBJECT_READER bool object_is_predefined(const struct mpi_layout *layout, enum handle_kind kind,
                                        u64 handle)
{
    /* Volatile, or the compiler checks one copy of the index and uses another. */
    volatile u64 unchecked = kind;
    u64 index = unchecked;

    if (layout->family == FAMILY_UNKNOWN || index >= HANDLE_KIND_COUNT)
        return false;
    if (handle == layout->null_handle[index])
        return true;
    switch (kind) {
    case HANDLE_DATATYPE:
    case HANDLE_GROUP:
    case HANDLE_COMM:
    case HANDLE_OP:
    case HANDLE_INFO:
    case HANDLE_ERRHANDLER:
    case HANDLE_MESSAGE:
        return layout->family == FAMILY_OPEN_MPI ? openmpi_is_predefined(layout, kind, handle)
                                                 : mpich_is_predefined(layout, kind, handle);
    default:
        return false;
    }
}

/* Whether the library gives this same request to every operation that completes at once. */
OBJECT_READER bool object_request_is_shared(const struct mpi_layout *layout, u64 request)
{
    if (layout->family == FAMILY_OPEN_MPI)
        return openmpi_request_is_shared(layout, request);
    return layout->family != FAMILY_UNKNOWN && mpich_request_is_shared(layout, request);
}

/* The C handle of an error handler, op or keyval. */
OBJECT_READER int object_from_fortran(const struct mpi_layout *layout, enum handle_kind kind,
                                      s32 fortran_handle, u64 *handle)
{
    if (layout->family == FAMILY_MPICH || (layout->family && kind == HANDLE_KEYVAL)) {
        *handle = (u32)fortran_handle;
        return 0;
    }
    if (layout->family != FAMILY_OPEN_MPI || (kind != HANDLE_OP && kind != HANDLE_ERRHANDLER))
        return OBJECT_UNREADABLE;
    return openmpi_from_fortran(kind == HANDLE_OP ? layout->openmpi.op_table
                                                  : layout->openmpi.errhandler_table,
                                fortran_handle, handle);
}
