/* Registers and the calling convention on x86-64. */
#pragma once

#include "bpf/types.h"

struct pt_regs {
    u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    u64 orig_ax, ip, cs, flags, sp, ss;
};

#define REGISTER_ARGUMENTS 6
/* What a call instruction pushes: the return address. */
#define CALL_PUSH_BYTES 8
#define SYSCALL_WAIT4 61
#define SYSCALL_WAITID 247
#define SYSCALL_FUTEX 202
#define SYSCALL_CLOCK_NANOSLEEP 230
#define SYSCALL_PRCTL 157
#define SYSCALL_SECCOMP 317
#define SYSCALL_MMAP 9
#define SYSCALL_MUNMAP 11
#define USER_REGISTER_WORDS 21 /* of bpf_user_pt_regs_t */

#define REGS_PC(r) ((r)->ip)
#define REGS_SP(r) ((r)->sp)
#define REGS_FP(r) ((r)->bp)
#define REGS_LINK(r) 0
#define REGS_RESULT(r) ((r)->ax)
#define REGS_SYSCALL(r) ((r)->orig_ax)
#define REGS_SYSCALL_ARG3(r) ((r)->dx)
#define REGS_SYSCALL_ARG4(r) ((r)->r10)
#define REGS_SYSCALL_ARG5(r) ((r)->r8)

static __always_inline void copy_register_arguments(u64 *to, const struct pt_regs *regs)
{
    to[0] = regs->di;
    to[1] = regs->si;
    to[2] = regs->dx;
    to[3] = regs->cx;
    to[4] = regs->r8;
    to[5] = regs->r9;
}
