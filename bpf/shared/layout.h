/* What BPF must know to read one process's MPI objects. user/mpi fills it; objects.h uses it. */
#pragma once

#include "bpf/shared/call_rule.h"

enum mpi_family {
    FAMILY_UNKNOWN, /* nothing can be read: counts and times only */
    FAMILY_OPEN_MPI,
    FAMILY_MPICH,
    FAMILY_ABI, /* the MPI-5 standard ABI, whose objects are readable if MPICH implements it */
};

/* A reader fails unless its part of the layout was checked against the process. */
enum readable {
    READABLE_STATUS = 1 << 0,
    READABLE_TYPES = 1 << 1,
    READABLE_COMMS = 1 << 2,
    READABLE_PEERS = 1 << 3,
};

struct address_span {
    u64 start, end;
};

/* Fields ending in _at are byte offsets into an object. */
struct openmpi_layout {
    struct address_span statics[2];  /* predefined objects lie in the library or the program */
    struct address_span ucx_statics; /* the data of the UCX layer */
    u64 type_classes[2];             /* of predefined and of derived datatypes */
    u64 group_class, graph_class;
    u64 errhandler_table, op_table; /* the tail of each Fortran index; 0 if unknown */
    u32 job_number;
    u16 comm_groups_at;
    u16 proc_name_at;
};

struct mpich_pool {
    u64 builtin, direct; /* arrays of objects; 0 if there is none */
    u64 indirect;        /* where the pointer to the table of blocks is kept */
    u32 object_bytes;
    u32 direct_count;
};

/* The standard ABI numbers its predefined datatypes from ABI_FIRST_TYPE. */
#define ABI_FIRST_TYPE 0x200
#define ABI_TYPE_COUNT 256

struct mpich_layout {
    struct mpich_pool types, comms;
    u32 predefined_types;   /* how many of the direct ones */
    u64 own_job;            /* ch3's process group; 0 under any other device */
    u16 comm_sizes_at;      /* of the remote size, which the rank follows before version 5 */
    u16 comm_attributes_at; /* the local size follows them before version 5 */
    u16 comm_is_inter_at;   /* before version 5, as are the next two */
    u16 comm_map_at;        /* of ch4's map, or of ch3's pointer to its connections */
    u16 type_contents_at;   /* 0 if unknown */
    u8 shared_requests;     /* how many of the direct ones */
    u8 pool_kind_at;        /* which of the forms of user/mpi/mpich_pool.c the pools have */
    u8 version;             /* 5, or 4 for all before it: which of two forms a communicator has */
    u8 abi_type_bytes[ABI_TYPE_COUNT]; /* 0 if unknown */
};

struct mpi_layout {
    u8 family;
    u8 handle_bytes; /* 4 or 8; a file is always a pointer and a keyval always an int */
    u8 status_bytes;
    u8 readable;
    s32 any_source, proc_null, any_tag, root, undefined, err_in_status, err_pending;
    u64 in_place, status_ignore, op_no_op, comm_world, comm_self;
    u64 null_handle[HANDLE_KIND_COUNT]; /* 4-byte handles are zero-extended, here and everywhere */
    s32 world_rank, world_size;         /* the size is 0 while there is no MPI_COMM_WORLD */
    union {
        struct openmpi_layout openmpi;
        struct mpich_layout mpich; /* FAMILY_ABI too */
    };
};
