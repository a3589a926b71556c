/* Registers and the calling convention on arm64. */
#pragma once

#include "bpf/types.h"

struct pt_regs {
    u64 regs[31], sp, pc, pstate, orig_x0;
    s32 syscallno;
};

#define REGISTER_ARGUMENTS 8
/* A call pushes nothing: the return address is in the link register. */
#define CALL_PUSH_BYTES 0
#define SYSCALL_WAIT4 260
#define SYSCALL_WAITID 95
#define SYSCALL_FUTEX 98
#define SYSCALL_CLOCK_NANOSLEEP 115
#define SYSCALL_PRCTL 167
#define SYSCALL_SECCOMP 277
#define SYSCALL_MMAP 222
#define SYSCALL_MUNMAP 215
#define USER_REGISTER_WORDS 34 /* of bpf_user_pt_regs_t */

#define REGS_PC(r) ((r)->pc)
#define REGS_SP(r) ((r)->sp)
#define REGS_FP(r) ((r)->regs[29])
#define REGS_LINK(r) ((r)->regs[30])
#define REGS_RESULT(r) ((r)->regs[0])
#define REGS_SYSCALL(r) ((r)->syscallno)
#define REGS_SYSCALL_ARG3(r) ((r)->regs[2])
#define REGS_SYSCALL_ARG4(r) ((r)->regs[3])
#define REGS_SYSCALL_ARG5(r) ((r)->regs[4])

static __always_inline void copy_register_arguments(u64 *to, const struct pt_regs *regs)
{
#pragma unroll
    for (int i = 0; i < REGISTER_ARGUMENTS; i++)
        to[i] = regs->regs[i];
}
