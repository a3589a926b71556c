/* System calls from the agent's own code, which the kernel never dispatches. They leave errno. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "bpf/shared/types.h"

#define PAGE_BYTES 4096ULL
#define RESERVATION_STEP_BYTES (256 * 1024ULL)
#define KERNEL_TEXT_BYTES 8192
#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define EXPANDED_TEXT(token) EXPANDED_TEXT_(token)
#define EXPANDED_TEXT_(token) #token
#define IN_AGENT __attribute__((visibility("hidden")))

static inline long kernel__call(long number, const u64 arguments[6])
{
    register u64 fourth __asm__("r10") = arguments[3];
    register u64 fifth __asm__("r8") = arguments[4];
    register u64 sixth __asm__("r9") = arguments[5];

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

#define KERNEL(name, ...) kernel__call(SYS_##name, (const u64[6]){__VA_ARGS__})

/*
 * Takes memory only as it is used. NULL on failure. Under strict overcommit, the kernel charges all
 * that is writable to a limit that the job needs, so a large one is made so only as it fills.
 */
static inline void *kernel__reserve(u64 bytes, int protection)
{
    long memory =
        KERNEL(mmap, 0, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

    if (memory < 0)
        return NULL;
    KERNEL(madvise, memory, bytes, MADV_DONTDUMP);
    KERNEL(madvise, memory, bytes, MADV_NOHUGEPAGE);
    return (void *)memory;
}

/* Makes the first bytes of a reservation usable. Its size is a multiple of the step. */
static inline bool kernel__extend(void *start, u64 *usable_bytes, u64 bytes, int protection)
{
    bytes += -bytes % RESERVATION_STEP_BYTES;
    if (bytes <= *usable_bytes)
        return true;
    if (KERNEL(mprotect, (u64)start + *usable_bytes, bytes - *usable_bytes, protection))
        return false;
    *usable_bytes = bytes;
    return true;
}

/* The start of a file in /proc; empty on failure. */
static inline void kernel__read_text(const char *path, char text[KERNEL_TEXT_BYTES])
{
    long fd = KERNEL(open, (u64)path, O_RDONLY | O_CLOEXEC);
    long bytes = KERNEL(read, fd, (u64)text, KERNEL_TEXT_BYTES - 1);

    KERNEL(close, fd);
    text[bytes > 0 ? bytes : 0] = '\0';
}

/* A fault in the guard would end the job, so the kernel tries first. bytes is 8 at least. */
static inline bool kernel__can_read(u64 address, u64 bytes)
{
    for (u64 done = 0; done < bytes; done += PAGE_BYTES) {
        if (KERNEL(rt_sigprocmask, -1, address + done, 0, sizeof(u64)) != -EINVAL)
            return false;
    }
    return KERNEL(rt_sigprocmask, -1, address + bytes - sizeof(u64), 0, sizeof(u64)) == -EINVAL;
}

/* Likewise, and spoils the memory. */
static inline bool kernel__can_write(u64 address, u64 bytes)
{
    for (u64 done = 0; done + sizeof(u64) < bytes; done += PAGE_BYTES) {
        if (KERNEL(rt_sigprocmask, SIG_BLOCK, 0, address + done, sizeof(u64)))
            return false;
    }
    return address &&
           !KERNEL(rt_sigprocmask, SIG_BLOCK, 0, address + bytes - sizeof(u64), sizeof(u64));
}

static inline u64 kernel__thread_pointer(void)
{
    u64 pointer;

    __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    return pointer;
}

static inline u32 kernel__key_rights(void)
{
    u32 rights;

    __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx", "memory");
    return rights;
}

static inline void kernel__set_key_rights(u32 rights)
{
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}
