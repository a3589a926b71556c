/* What is summed for each file. */
#pragma once

#include "bpf/shared/types.h"

#define MAX_FILES 2048 /* of each interface, in a rank */
#define FILE_PATH_BYTES 1024
#define LIBRARY_DESCRIPTORS 256
#define SYSTEM_CALL_NUMBERS 512

enum file_operation {
    FILE_READ,
    FILE_WRITE,
    FILE_SYNC,
    FILE_OTHER,
    FILE_OPERATION_COUNT
};

enum file_interface {
    BY_POSIX,
    BY_MPI_IO,
    FILE_INTERFACE_COUNT
};

/* What a system call, or a function of the C library, does to the descriptor that it takes first.
 */
enum file_call {
    FILE_CALL_NONE,
    FILE_CALL_READ,
    FILE_CALL_WRITE,
    FILE_CALL_SYNC,
    FILE_CALL_OTHER,
    FILE_CALL_CLOSE,
    FILE_CALL_OPEN,     /* returns the descriptor */
    FILE_CALL_SENDFILE, /* writes it, and reads the second argument */
    FILE_CALL_COPY,     /* reads it, and writes the third */
};

struct file_totals {
    u64 count[FILE_OPERATION_COUNT], time_ns[FILE_OPERATION_COUNT];
    u64 bytes[FILE_WRITE + 1];
    u64 independent; /* blocking MPI-IO reads and writes that are not collective */
    u64 opens;       /* counted only for the files that have no entry */
    u64 incomplete;  /* not 0 if some operations, or their bytes, went unseen */
};

struct file_key {
    u32 tracee_id;
    u32 interface; /* FILE_INTERFACE_COUNT for a thread's scratch entry */
    u64 id;
};

struct file_sums {
    struct file_totals totals;
    u64 hash; /* of an MPI file's path, of which its id is a part */
    /* Its parts, the last first, each ended by a zero. A whole path ends with an absolute part. */
    char path[FILE_PATH_BYTES];
};

/* By handle. */
struct open_file {
    u64 opened_ns;
    u32 id;       /* 0 past the limit */
    u16 function; /* that opened it; 0 if that was not seen */
    u16 writes;   /* its latest transfer, which a split collective's end belongs to */
};

/* The part of struct process. */
struct process_files {
    struct file_totals excess[FILE_INTERFACE_COUNT]; /* of the files that have no entry */
    u64 kernel_cost_ns, agent_cost_ns;
    u32 entries[FILE_INTERFACE_COUNT];
    u32 by_kernel; /* its system calls are to be counted there */
    u32 missed;    /* some may not have been, for the budget's sake */
    /* Each plus 1. The MPI library opened them, and may use them in threads of its own. */
    u32 library_descriptors[LIBRARY_DESCRIPTORS];
};

/* The part of struct tracer_state. */
struct system_call_watch {
    u64 since_ns;
    u32 plain_ns, file_ns; /* what it adds to any system call, and to one that may be on a file */
    u8 calls[SYSTEM_CALL_NUMBERS]; /* enum file_call */
};

static inline __attribute__((always_inline)) u32 operation_of_file_call(u32 call)
{
    return call <= FILE_CALL_OTHER ? (call - FILE_CALL_READ) % FILE_OPERATION_COUNT : FILE_OTHER;
}

/* Whether I/O outside MPI counts now: within the rank's measured time, and not in a pause. */
#define COUNTS_FILES(process)                                                                      \
    ((process)->start_ns && !(process)->end_ns && !(process)->marks.paused)

static inline __attribute__((always_inline)) void
add_file_operation(struct file_totals *totals, u32 operation, u64 time_ns, u64 bytes)
{
    operation %= FILE_OPERATION_COUNT;
    __sync_fetch_and_add(&totals->count[operation], 1);
    __sync_fetch_and_add(&totals->time_ns[operation], time_ns);
    if (operation <= FILE_WRITE)
        __sync_fetch_and_add(&totals->bytes[operation & FILE_WRITE], bytes);
}
