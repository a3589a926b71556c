#include "buffers/memory.h"

#include <sys/uio.h>

static pid_t object_owner; /* whom the readers of objects.h read */

static struct {
    bool (*is_same_program)(pid_t pid, void *context);
    void *context;
} confirmation;

static long target_read(void *to, u32 size, u64 address)
{
    return memory__read(object_owner, address, to, size) ? 0 : -1;
}

#include "bpf/objects/objects.h"

void memory__confirm_reads(bool (*is_same_program)(pid_t pid, void *context), void *context)
{
    confirmation.is_same_program = is_same_program;
    confirmation.context = context;
}

size_t memory__read_some(pid_t pid, u64 address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);

    if (got <= 0)
        return 0;
    if (!confirmation.is_same_program || confirmation.is_same_program(pid, confirmation.context))
        return got;
    memset(buffer, 0, got);
    return 0;
}

bool memory__read(pid_t pid, u64 address, void *buffer, size_t size)
{
    return memory__read_some(pid, address, buffer, size) == size;
}

s64 *memory__read_numbers(pid_t pid, u64 address, s64 count, size_t width)
{
    if (count < 0 || count > MAX_ARRAY_ENTRIES)
        return NULL;

    s64 *numbers = g_new0(s64, count + 1);

    if (!memory__read(pid, address, numbers, count * width)) {
        g_free(numbers);
        return NULL;
    }
    /* Widened in place, from the end. */
    for (s64 i = count; width == sizeof(s32) && i-- > 0;) {
        s32 narrow;

        memcpy(&narrow, (char *)numbers + i * width, sizeof(narrow));
        numbers[i] = narrow;
    }
    return numbers;
}

u64 mpi_process__read_handle(const struct mpi_process *mpi, u64 variable)
{
    u64 handle = 0;

    return memory__read(mpi->pid, variable, &handle, mpi->layout->handle_bytes) ? handle : 0;
}

bool mpi_process__is_shared_request(const struct mpi_process *mpi, u64 request)
{
    object_owner = mpi->pid;
    return object_request_is_shared(mpi->layout, request);
}

bool mpi_process__is_predefined(const struct mpi_process *mpi, enum handle_kind kind, u64 handle)
{
    object_owner = mpi->pid;
    return object_is_predefined(mpi->layout, kind, handle);
}

/* In both libraries the bounds follow the size. */
static bool read_derived_bounds(const struct mpi_process *mpi, u64 handle,
                                struct type_bounds *bounds)
{
    if (mpi->layout->family == FAMILY_OPEN_MPI) {
        struct {
            struct openmpi_type head;
            s64 true_lb, true_ub, lb, ub;
        } type;

        if (target_read(&type, sizeof(type), handle))
            return false;
        bounds->low = type.true_lb;
        bounds->high = type.true_ub;
        return !__builtin_sub_overflow(type.ub, type.lb, &bounds->extent);
    }

    struct {
        u64 header;
        s64 size, extent, ub, lb, true_ub, true_lb;
    } type;

    if (target_read(&type, sizeof(type), mpich_type_address(mpi->layout, handle)))
        return false;
    bounds->low = type.true_lb;
    bounds->high = type.true_ub;
    return !__builtin_sub_overflow(type.ub, type.lb, &bounds->extent) &&
           bounds->extent == type.extent;
}

bool mpi_process__read_type(const struct mpi_process *mpi, u64 handle, struct type_bounds *bounds)
{
    u64 size;

    object_owner = mpi->pid;
    if (object_type_size(mpi->layout, handle, &size))
        return false;
    *bounds = (struct type_bounds){.size = (s64)size};
    bounds->predefined = mpi_process__is_predefined(mpi, HANDLE_DATATYPE, handle);
    return bounds->predefined || read_derived_bounds(mpi, handle, bounds);
}
