/* Reads a rank's memory. Unlike /proc/PID/mem, this way never reaches into a device's. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/layout.h"

#define MAX_ARRAY_ENTRIES (1 << 22)

/*
 * A pid outlives its program, and the next may be set-uid or another user's. From now on a read
 * fails unless, when it has been made, the process is found to be still the one that was meant.
 */
void memory__confirm_reads(bool (*is_same_program)(pid_t pid, void *context), void *context);

/* Returns how many bytes could be read. */
size_t memory__read_some(pid_t pid, u64 address, void *buffer, size_t size);
bool memory__read(pid_t pid, u64 address, void *buffer, size_t size);
/* A new array of signed numbers, each 4 or 8 bytes wide there; NULL if it cannot be read. */
s64 *memory__read_numbers(pid_t pid, u64 address, s64 count, size_t width);

/* A process and its MPI library. */
struct mpi_process {
    pid_t pid;
    const struct mpi_layout *layout;
};

/* The upper half of a register that holds an int is junk. */
static inline u64 mpi_process__handle(const struct mpi_process *mpi, u64 value)
{
    return mpi->layout->handle_bytes == sizeof(u32) ? (u32)value : value;
}

/* Returns 0, which is no handle, if the variable cannot be read. */
u64 mpi_process__read_handle(const struct mpi_process *mpi, u64 variable);
bool mpi_process__is_shared_request(const struct mpi_process *mpi, u64 request);
bool mpi_process__is_predefined(const struct mpi_process *mpi, enum handle_kind kind, u64 handle);

/* What the library says of a datatype. */
struct type_bounds {
    s64 size, extent;
    s64 low, high; /* of its data */
    bool predefined;
};

bool mpi_process__read_type(const struct mpi_process *mpi, u64 handle, struct type_bounds *bounds);
