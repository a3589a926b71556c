/* Open MPI's objects. A handle is a pointer to an object whose first word names its class. */
#pragma once

#include "bpf/objects/common.h"

#define OPENMPI_TYPE_PREDEFINED 0x0200
#define OPENMPI_GROUP_DENSE 0x4
#define OPENMPI_TOPOLOGY_GRAPH_AT 96

struct openmpi_type {
    u64 class, references;
    u16 flags, id;
    u32 used;
    u64 size;
};

struct openmpi_group {
    u64 class, references;
    s32 size, rank;
    u64 fortran_index;
    u64 procs;
    u32 flags;
};

/* The same group twice in an intracommunicator. */
struct openmpi_groups {
    u64 local, remote;
};

struct openmpi_graph {
    u64 class, references;
    u64 sources, source_weights, destinations, destination_weights;
    s32 in_degree, out_degree;
};

struct openmpi_name {
    u32 job, rank;
};

/* The end of an opal_pointer_array_t, whose start varies with the size of a mutex. */
struct openmpi_table {
    s32 size, max_size;
    u64 block_size, free_bits;
    u64 items;
};

struct openmpi_status {
    s32 source, tag, error, cancelled;
    u64 bytes;
};

OBJECT_READER int openmpi_read_type(const struct mpi_layout *layout, u64 handle,
                                    struct openmpi_type *type)
{
    const u64 *classes = layout->openmpi.type_classes;

    if (target_read(type, sizeof(*type), handle))
        return OBJECT_UNREADABLE;
    return type->class == classes[0] || type->class == classes[1] ? 0 : OBJECT_UNREADABLE;
}

OBJECT_READER int openmpi_type_size(const struct mpi_layout *layout, u64 handle, u64 *size)
{
    struct openmpi_type type;

    if (openmpi_read_type(layout, handle, &type) || (s64)type.size < 0)
        return OBJECT_UNREADABLE;
    *size = type.size;
    return 0;
}

OBJECT_READER int openmpi_read_group(const struct mpi_layout *layout, u64 handle,
                                     struct openmpi_group *group)
{
    if (target_read(group, sizeof(*group), handle) || group->class != layout->openmpi.group_class)
        return OBJECT_UNREADABLE;
    return 0;
}

OBJECT_READER int openmpi_comm_shape(const struct mpi_layout *layout, u64 comm,
                                     struct comm_shape *shape)
{
    struct openmpi_groups groups;
    struct openmpi_group group;

    if (target_read(&groups, sizeof(groups), comm + layout->openmpi.comm_groups_at) ||
        openmpi_read_group(layout, groups.local, &group))
        return OBJECT_UNREADABLE;
    shape->rank = group.rank;
    shape->size = group.size;
    shape->inter = groups.local != groups.remote;
    if (shape->inter && openmpi_read_group(layout, groups.remote, &group))
        return OBJECT_UNREADABLE;
    shape->remote_size = group.size;
    return object_check_shape(shape);
}

/* The low half of a packed name: the job's family, 15 bits of its local number, and a 1. */
OBJECT_READER u32 openmpi_packed_job(u32 job)
{
    return (job & 0xffff0000) | (job & 0x7fff) << 1 | 1;
}

OBJECT_READER int openmpi_world_rank(const struct mpi_layout *layout, u64 comm, u32 peer,
                                     s32 *world_rank)
{
    struct openmpi_group group;
    struct openmpi_name name;
    u64 word;

    if (target_read(&word, sizeof(word), comm + layout->openmpi.comm_groups_at + sizeof(word)) ||
        openmpi_read_group(layout, word, &group) || (s32)peer >= group.size ||
        !(group.flags & OPENMPI_GROUP_DENSE) ||
        target_read(&word, sizeof(word), group.procs + (u64)peer * sizeof(word)))
        return OBJECT_UNREADABLE;
    /* A peer that has not been contacted has its name packed in place of the pointer. */
    if (word & 1) {
        if ((u32)word != openmpi_packed_job(layout->openmpi.job_number))
            return OBJECT_UNREADABLE;
        return object_accept_rank(layout, (s64)(word >> 32), world_rank);
    }
    if (target_read(&name, sizeof(name), word + layout->openmpi.proc_name_at) ||
        name.job != layout->openmpi.job_number)
        return OBJECT_UNREADABLE;
    return object_accept_rank(layout, name.rank, world_rank);
}

/* Version 4 has a number between the attributes and the topology, and version 5 has none. */
OBJECT_READER int openmpi_graph(const struct mpi_layout *layout, u64 comm, struct graph_view *view)
{
    struct {
        struct openmpi_groups groups;
        u64 local_comm, attributes, topology[2];
    } tail;
    struct openmpi_graph graph;
    u64 word;

    if (target_read(&tail, sizeof(tail), comm + layout->openmpi.comm_groups_at))
        return OBJECT_UNREADABLE;
    word = layout->null_handle[HANDLE_SESSION] ? tail.topology[0] : tail.topology[1];
    if (target_read(&word, sizeof(word), word + OPENMPI_TOPOLOGY_GRAPH_AT) ||
        target_read(&graph, sizeof(graph), word) || graph.class != layout->openmpi.graph_class)
        return OBJECT_UNREADABLE;
    *view =
        (struct graph_view){graph.in_degree, graph.out_degree, graph.sources, graph.destinations};
    return 0;
}

OBJECT_READER int openmpi_status(u64 address, struct status_view *view)
{
    struct openmpi_status status;

    if (target_read(&status, sizeof(status), address))
        return OBJECT_UNREADABLE;
    view->bytes = status.bytes;
    view->source = status.source;
    view->tag = status.tag;
    view->error = status.error;
    view->cancelled = status.cancelled != 0;
    return 0;
}

OBJECT_READER bool openmpi_lies_in(const struct address_span *span, u64 handle)
{
    return handle - span->start < span->end - span->start;
}

/* A request of one operation's own is on the heap. */
OBJECT_READER bool openmpi_request_is_shared(const struct mpi_layout *layout, u64 request)
{
    return (openmpi_lies_in(&layout->openmpi.statics[0], request) ||
            openmpi_lies_in(&layout->openmpi.ucx_statics, request)) &&
           request != layout->null_handle[HANDLE_REQUEST];
}

OBJECT_READER bool openmpi_is_builtin(const struct mpi_layout *layout, u64 handle)
{
    return openmpi_lies_in(&layout->openmpi.statics[0], handle) ||
           openmpi_lies_in(&layout->openmpi.statics[1], handle);
}

OBJECT_READER bool openmpi_is_predefined(const struct mpi_layout *layout, enum handle_kind kind,
                                         u64 handle)
{
    struct openmpi_type type;

    if (openmpi_is_builtin(layout, handle))
        return true;
    /* The results of MPI_Type_create_f90_* are on the heap. */
    return kind == HANDLE_DATATYPE && (layout->readable & READABLE_TYPES) &&
           !openmpi_read_type(layout, handle, &type) && (type.flags & OPENMPI_TYPE_PREDEFINED);
}

OBJECT_READER int openmpi_from_fortran(u64 table_address, s32 index, u64 *handle)
{
    struct openmpi_table table;

    if (!table_address || index < 0 || target_read(&table, sizeof(table), table_address) ||
        index >= table.size ||
        target_read(handle, sizeof(*handle), table.items + (u64)index * sizeof(*handle)))
        return OBJECT_UNREADABLE;
    return *handle ? 0 : OBJECT_UNREADABLE;
}
