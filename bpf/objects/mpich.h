/*
 * MPICH's objects. A handle is an int: two bits say where the object is stored, four give its
 * kind, and the rest its index. An object's first word is its own handle. Under the standard ABI,
 * a handle is a small number if it is predefined, and otherwise points to the same object.
 */
#pragma once

#include "bpf/objects/common.h"

enum mpich_storage {
    MPICH_NULL,
    MPICH_BUILTIN,
    MPICH_DIRECT,
    MPICH_INDIRECT,
};

enum mpich_kind {
    MPICH_COMM = 1,
    MPICH_GROUP = 2,
    MPICH_DATATYPE = 3,
    MPICH_ATTRIBUTE = 10,
    MPICH_REQUEST = 11,
    MPICH_SESSION = 14,
};

#define MPICH_STORAGE(handle) ((u32)(handle) >> 30)
#define MPICH_KIND(handle) ((u32)(handle) >> 26 & 0xf)
#define MPICH_INDEX(handle) (0x3ffffff & (u32)(handle))

#define MPICH_COMM_WORLD 0x44000000U
#define MPICH_GROUP_EMPTY 0x48000000U
/* MPI_FLOAT_INT and the other pairs with padding are predefined but not builtin. */
#define MPICH_FIRST_PAIR_TYPE 0x8c000000U
#define MPICH_PAIR_TYPE_COUNT 5
#define MPICH_COMBINER_F90_REAL 15
#define MPICH_COMBINER_F90_INTEGER 17
#define MPICH_DIST_GRAPH 3
#define ABI_DIST_GRAPH 213
#define ABI_PREDEFINED_LIMIT 4096

struct mpich_type {
    u32 handle, references;
    s64 size;
};

struct mpich_attribute {
    u32 handle, references;
    u64 keyval, next, type, sentinel, value;
};

struct mpich_graph {
    u32 kind, padding;
    s32 in_degree;
    u64 sources, source_weights;
    s32 out_degree;
    u64 destinations;
};

struct mpich4_comm_sizes {
    s32 remote_size, rank;
};

/* The ch3 device has a table of pointers to connections, one for each peer. */
struct mpich_ch3_table {
    u32 handle, references;
    s32 size;
    u32 padding;
};

struct mpich_ch3_connection {
    u32 handle, references, state;
    u64 job;
    s32 rank;
};

/* The first five forms each have two codes, the odd one for ranks of this job alone. */
enum mpich4_map_form {
    MPICH4_MAP_IDENTITY,
    MPICH4_MAP_OFFSET,
    MPICH4_MAP_STRIDE,
    MPICH4_MAP_BLOCKS,
    MPICH4_MAP_TABLE,
};
#define MPICH4_MAP_MANY_JOBS 10

struct mpich4_map {
    u32 code;
    s32 job; /* 0 for this process's own */
    s32 size, offset, stride, block;
    u64 owner, table;
};

struct mpich5_comm {
    u32 handle, references, unused[3];
    s32 rank, size;
    u64 group;
    u32 is_inter;
};

struct mpich5_remote {
    s32 size;
    u32 group[2];
};

struct mpich5_group {
    u32 handle, references;
    s32 size, rank;
    u8 has_table;
    s64 table_or_offset, stride;
};

/* The address of a direct or indirect object, or 0. */
OBJECT_READER u64 mpich_locate(const struct mpich_pool *pool, u32 handle)
{
    u64 word;

    if (MPICH_STORAGE(handle) == MPICH_DIRECT && MPICH_INDEX(handle) < pool->direct_count)
        return pool->direct + (u64)pool->object_bytes * MPICH_INDEX(handle);
    if (MPICH_STORAGE(handle) != MPICH_INDIRECT ||
        target_read(&word, sizeof(word), pool->indirect) ||
        target_read(&word, sizeof(word), word + (MPICH_INDEX(handle) >> 12) * sizeof(word)) ||
        !word)
        return 0;
    return word + (u64)pool->object_bytes * (handle & 0xfff);
}

/* Whether an object's first word fits the handle that led to it. */
OBJECT_READER bool mpich_is_object(const struct mpi_layout *layout, u64 handle, u32 first_word,
                                   enum mpich_kind kind)
{
    return MPICH_KIND(first_word) == kind && MPICH_STORAGE(first_word) != MPICH_NULL &&
           (layout->family == FAMILY_ABI || first_word == handle);
}

OBJECT_READER u64 mpich_type_address(const struct mpi_layout *layout, u64 handle)
{
    return layout->family == FAMILY_ABI ? handle : mpich_locate(&layout->mpich.types, handle);
}

OBJECT_READER int mpich_type_size(const struct mpi_layout *layout, u64 handle, u64 *size)
{
    struct mpich_type type;

    if (layout->family == FAMILY_ABI) {
        if (handle - ABI_FIRST_TYPE < ABI_TYPE_COUNT) {
            /* Volatile, or the compiler drops the mask that the verifier needs. */
            volatile u8 index = handle - ABI_FIRST_TYPE;

            *size = layout->mpich.abi_type_bytes[index];
            return *size ? 0 : OBJECT_UNREADABLE;
        }
    } else if (MPICH_STORAGE(handle) == MPICH_BUILTIN) {
        *size = handle >> 8 & 0xff;
        return MPICH_KIND(handle) == MPICH_DATATYPE ? 0 : OBJECT_UNREADABLE;
    }
    if (target_read(&type, sizeof(type), mpich_type_address(layout, handle)) ||
        !mpich_is_object(layout, handle, type.handle, MPICH_DATATYPE) || type.size < 0)
        return OBJECT_UNREADABLE;
    *size = type.size;
    return 0;
}

/* For any communicator but MPI_COMM_WORLD and MPI_COMM_SELF, which need no reading. */
OBJECT_READER u64 mpich_comm_address(const struct mpi_layout *layout, u64 handle)
{
    return layout->family == FAMILY_ABI ? handle : mpich_locate(&layout->mpich.comms, handle);
}

OBJECT_READER int mpich4_comm_shape(const struct mpi_layout *layout, u64 address,
                                    struct comm_shape *shape)
{
    const struct mpich_layout *mpich = &layout->mpich;
    struct mpich4_comm_sizes sizes;
    u32 is_inter;

    if (target_read(&sizes, sizeof(sizes), address + mpich->comm_sizes_at) ||
        target_read(&shape->size, sizeof(shape->size),
                    address + mpich->comm_attributes_at + sizeof(u64)) ||
        target_read(&is_inter, sizeof(is_inter), address + mpich->comm_is_inter_at) || is_inter > 1)
        return OBJECT_UNREADABLE;
    shape->rank = sizes.rank;
    shape->remote_size = sizes.remote_size;
    shape->inter = is_inter;
    return object_check_shape(shape);
}

OBJECT_READER int mpich5_comm_shape(const struct mpi_layout *layout, u64 address,
                                    struct comm_shape *shape)
{
    struct mpich5_comm comm;

    if (target_read(&comm, sizeof(comm), address) || MPICH_KIND(comm.handle) != MPICH_COMM ||
        comm.is_inter > 1)
        return OBJECT_UNREADABLE;
    shape->rank = comm.rank;
    shape->size = comm.size;
    shape->remote_size = comm.size;
    shape->inter = comm.is_inter;
    if (comm.is_inter && target_read(&shape->remote_size, sizeof(shape->remote_size),
                                     address + layout->mpich.comm_sizes_at))
        return OBJECT_UNREADABLE;
    return object_check_shape(shape);
}

OBJECT_READER int mpich_comm_shape(const struct mpi_layout *layout, u64 address,
                                   struct comm_shape *shape)
{
    return layout->mpich.version == 4 ? mpich4_comm_shape(layout, address, shape)
                                      : mpich5_comm_shape(layout, address, shape);
}

/* The peer's world rank, or a negative number. */
OBJECT_READER s64 mpich4_peer(u64 map_address, u32 peer)
{
    struct mpich4_map map;
    s32 entry[2];

    if (target_read(&map, sizeof(map), map_address) || (s32)peer >= map.size)
        return OBJECT_UNREADABLE;
    if (map.code == MPICH4_MAP_MANY_JOBS) {
        if (target_read(entry, sizeof(entry), map.table + peer * sizeof(entry)) || entry[0])
            return OBJECT_UNREADABLE;
        return entry[1];
    }
    if (map.job)
        return OBJECT_UNREADABLE;
    switch (map.code / 2) {
    case MPICH4_MAP_IDENTITY:
        return peer;
    case MPICH4_MAP_OFFSET:
        return (s64)peer + map.offset;
    case MPICH4_MAP_STRIDE:
        return (s64)peer * map.stride + map.offset;
    case MPICH4_MAP_BLOCKS:
        if (map.block <= 0)
            return OBJECT_UNREADABLE;
        return (s64)(peer / (u32)map.block) * map.stride + peer % (u32)map.block + map.offset;
    case MPICH4_MAP_TABLE:
        if (target_read(entry, sizeof(entry[0]), map.table + peer * sizeof(entry[0])))
            return OBJECT_UNREADABLE;
        return entry[0];
    default:
        return OBJECT_UNREADABLE;
    }
}

/* The peer's rank in its own job, which is left in job; or a negative number. */
OBJECT_READER s64 mpich_ch3_peer(const struct mpich_layout *mpich, u64 address, u32 peer, u64 *job)
{
    struct mpich_ch3_connection connection;
    s32 peers;
    u64 word;

    /* The table may be a larger communicator's, so its own size is no bound. */
    if (target_read(&peers, sizeof(peers), address + mpich->comm_sizes_at) || (s32)peer >= peers ||
        target_read(&word, sizeof(word), address + mpich->comm_map_at) ||
        target_read(&word, sizeof(word),
                    word + sizeof(struct mpich_ch3_table) + peer * sizeof(word)) ||
        target_read(&connection, sizeof(connection), word))
        return OBJECT_UNREADABLE;
    *job = connection.job;
    return connection.rank;
}

/* The address of the group that holds a communicator's peers, or 0. */
OBJECT_READER u64 mpich5_peer_group(const struct mpi_layout *layout, u64 address)
{
    struct mpich5_comm comm;

    if (target_read(&comm, sizeof(comm), address) || MPICH_KIND(comm.handle) != MPICH_COMM)
        return 0;
    if (comm.is_inter && target_read(&comm.group, sizeof(comm.group),
                                     address + layout->mpich.comm_sizes_at + sizeof(s32)))
        return 0;
    return comm.group;
}

/* A process of another job has that job's number in the upper half, so it is no valid rank. */
OBJECT_READER s64 mpich5_peer(u64 group_address, u32 peer)
{
    struct mpich5_group group;
    s64 entry;

    if (target_read(&group, sizeof(group), group_address) ||
        MPICH_KIND(group.handle) != MPICH_GROUP || (s32)peer >= group.size || group.has_table > 1)
        return OBJECT_UNREADABLE;
    if (!group.has_table)
        return (s64)(group.table_or_offset + (u64)peer * group.stride);
    if (target_read(&entry, sizeof(entry), group.table_or_offset + peer * sizeof(entry)))
        return OBJECT_UNREADABLE;
    return entry;
}

OBJECT_READER int mpich_world_rank(const struct mpi_layout *layout, u64 address, u32 peer,
                                   s32 *world_rank)
{
    const struct mpich_layout *mpich = &layout->mpich;
    u64 job = 0;
    s64 rank;

    if (mpich->version != 4)
        rank = mpich5_peer(mpich5_peer_group(layout, address), peer);
    else if (mpich->own_job)
        rank = mpich_ch3_peer(mpich, address, peer, &job);
    else
        rank = mpich4_peer(address + mpich->comm_map_at, peer);
    return job == mpich->own_job ? object_accept_rank(layout, rank, world_rank) : OBJECT_UNREADABLE;
}

/* A topology is an attribute, and the only one of a communicator that has just been made. */
OBJECT_READER int mpich_new_graph(const struct mpi_layout *layout, u64 address,
                                  struct graph_view *view)
{
    struct mpich_attribute attribute;
    struct mpich_graph graph;
    u64 first;

    if (target_read(&first, sizeof(first), address + layout->mpich.comm_attributes_at) ||
        target_read(&attribute, sizeof(attribute), first) ||
        MPICH_KIND(attribute.handle) != MPICH_ATTRIBUTE || attribute.next ||
        target_read(&graph, sizeof(graph), attribute.value) ||
        graph.kind != (layout->family == FAMILY_ABI ? ABI_DIST_GRAPH : MPICH_DIST_GRAPH))
        return OBJECT_UNREADABLE;
    *view =
        (struct graph_view){graph.in_degree, graph.out_degree, graph.sources, graph.destinations};
    return 0;
}

/* The standard ABI puts the public fields first; MPICH's own puts them last. */
OBJECT_READER int mpich_status(const struct mpi_layout *layout, u64 address,
                               struct status_view *view)
{
    u32 words[5], low, high;

    if (target_read(words, sizeof(words), address))
        return OBJECT_UNREADABLE;
    if (layout->family == FAMILY_ABI) {
        view->source = words[0];
        view->tag = words[1];
        view->error = words[2];
        low = words[3];
        high = words[4];
    } else {
        low = words[0];
        high = words[1];
        view->source = words[2];
        view->tag = words[3];
        view->error = words[4];
    }
    view->bytes = (u64)(high >> 1) << 32 | low;
    view->cancelled = high & 1;
    return 0;
}

/* Whether MPI_Type_create_f90_* made the type: its contents start with its combiner. */
OBJECT_READER bool mpich_is_f90_type(const struct mpi_layout *layout, u64 handle)
{
    u64 contents;
    s32 combiner;

    return layout->mpich.type_contents_at &&
           !target_read(&contents, sizeof(contents),
                        mpich_type_address(layout, handle) + layout->mpich.type_contents_at) &&
           !target_read(&combiner, sizeof(combiner), contents) &&
           combiner >= MPICH_COMBINER_F90_REAL && combiner <= MPICH_COMBINER_F90_INTEGER;
}

OBJECT_READER bool mpich_type_is_predefined(const struct mpi_layout *layout, u64 handle)
{
    const struct mpich_layout *mpich = &layout->mpich;

    if (layout->family == FAMILY_ABI ? handle - mpich->types.direct <
                                           (u64)mpich->predefined_types * mpich->types.object_bytes
                                     : handle - MPICH_FIRST_PAIR_TYPE < mpich->predefined_types)
        return true;
    return mpich_is_f90_type(layout, handle);
}

OBJECT_READER bool mpich_is_builtin(const struct mpi_layout *layout, u64 handle)
{
    return layout->family == FAMILY_ABI ? handle < ABI_PREDEFINED_LIMIT
                                        : MPICH_STORAGE(handle) <= MPICH_BUILTIN;
}

OBJECT_READER bool mpich_is_predefined(const struct mpi_layout *layout, enum handle_kind kind,
                                       u64 handle)
{
    /* Version 5 hands out its other builtin groups as references that must be freed. */
    if (layout->family != FAMILY_ABI && kind == HANDLE_GROUP)
        return handle == MPICH_GROUP_EMPTY;
    return mpich_is_builtin(layout, handle) ||
           (kind == HANDLE_DATATYPE && mpich_type_is_predefined(layout, handle));
}

OBJECT_READER bool mpich_request_is_shared(const struct mpi_layout *layout, u64 request)
{
    u32 handle = request;

    if (layout->family == FAMILY_ABI &&
        (request < ABI_PREDEFINED_LIMIT || target_read(&handle, sizeof(handle), request)))
        return false;
    return MPICH_KIND(handle) == MPICH_REQUEST &&
           (MPICH_STORAGE(handle) == MPICH_BUILTIN ||
            (MPICH_STORAGE(handle) == MPICH_DIRECT &&
             (handle & 0xfff) < layout->mpich.shared_requests));
}
