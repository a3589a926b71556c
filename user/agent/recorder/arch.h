/* The calling convention, and the cycle counter. */
#pragma once

#include "bpf/shared/types.h"

#define STUB_BYTES 16

#ifdef __x86_64__
#define REGISTER_ARGUMENTS 6
#define CALL_PUSH_BYTES 8

static inline u64 arch__cycles(void)
{
    return __builtin_ia32_rdtsc();
}
#else
#define REGISTER_ARGUMENTS 8
#define CALL_PUSH_BYTES 0

static inline u64 arch__cycles(void)
{
    u64 cycles;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}
#endif

/* One for each hook. It calls wrappers__enter, as stubs.h says. */
extern const char hook_stubs[][STUB_BYTES] __attribute__((visibility("hidden")));
