/* Reads files by bare system calls, which no I/O profiler in the job sees and no thread cancels. */
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The header of the file that this code is in. */
extern const Elf64_Ehdr __ehdr_start; /* NOLINT(bugprone-reserved-identifier): the linker's name */

static inline int elf_file__open(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static inline bool elf_file__read(int fd, uint64_t offset, void *buffer, size_t bytes)
{
    return syscall(SYS_pread64, fd, buffer, bytes, offset) == (long)bytes;
}
