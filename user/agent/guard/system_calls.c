#include "agent/guard/system_calls.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "agent/guard/access.h"
#include "agent/guard/children.h"
#include "agent/guard/chunks.h"
#include "agent/guard/mappings.h"
#include "agent/guard/pages.h"
#include "agent/guard/peers.h"
#include "agent/guard/routines.h"
#include "agent/guard/signals.h"
#include "agent/guard/transfers.h"
#include "agent/guard/waits.h"

#define HIGHEST_ADDRESS (1ULL << 56)
/* Beyond the headers of old systems. */
#define SYSTEM_CALL_URETPROBE 335
#define SYSTEM_CALL_UPROBE 336
#define SYSTEM_CALL_IO_URING_SETUP 425
#define SET_SYSCALL_USER_DISPATCH 59
#define SET_GS 0x1001
#define ENABLE_SHADOW_STACK 0x5001
#define LOCK_ON_FAULT 4

static void let_go(u64 start, u64 bytes)
{
    u64 end = start + bytes + -bytes % PAGE_BYTES;

    if (start >= HIGHEST_ADDRESS || bytes > HIGHEST_ADDRESS)
        return;
    if (pages__meet(0, start, end))
        guard.client->give_up(start, end, LIMIT_REMAPPED);
    mappings__forget(start, end);
    chunks__forget(start, end);
}

/* With the lock throughout, so that no thread learns of the mappings as they were. */
static long change_mappings(const struct guard_thread *thread, const struct context *context,
                            long number, const u64 *arguments)
{
    struct touch range = context__touch_by_kernel(context);
    long result;

    range.address = arguments[0];
    range.bytes = arguments[1] < HIGHEST_ADDRESS ? arguments[1] : HIGHEST_ADDRESS;
    common__lock();
    if (number == SYS_munmap && !thread->is_in_mpi)
        guard.client->note_unmapping(&range);
    /* The guard could not give such pages their key back. */
    if (number == SYS_pkey_mprotect && (int)arguments[3] > 0)
        common__end(LIMIT_PROCESS_FEATURE);
    if (number == SYS_mremap && (arguments[3] & MREMAP_FIXED))
        let_go(arguments[4], arguments[2]);
    if (number == SYS_shmdt)
        let_go(arguments[0], HIGHEST_ADDRESS);
    else
        let_go(arguments[0], arguments[1]);
    result = kernel__call(number, arguments);
    common__unlock();
    return result;
}

/* The new program is to find blocked what the old one believed to be. */
static long execute(const struct guard_thread *thread, const struct context *context, long number,
                    const u64 *arguments)
{
    u64 mask = context->mask | thread->blocked, all;
    long result;

    KERNEL(rt_sigprocmask, SIG_SETMASK, (u64)&mask, (u64)&all, sizeof(mask));
    result = kernel__call(number, arguments);
    KERNEL(rt_sigprocmask, SIG_SETMASK, (u64)&all, 0, sizeof(all));
    return result;
}

static long end_thread(struct guard_thread *thread, const u64 *arguments)
{
    common__lock();
    pages__hold(thread, false);
    thread->has_ended = true;
    common__unlock();
    return kernel__call(SYS_exit, arguments);
}

static bool is_made_in_handler(const struct guard_thread *thread, long number, const u64 *arguments)
{
    switch (number) {
    case SYS_mmap:
        return arguments[3] & MAP_FIXED;
    case SYS_execve:
    case SYS_execveat:
        return thread->blocked;
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        return !guard.key_rights;
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_shmdt:
    case SYS_mlockall:
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_sigaltstack:
    case SYS_exit:
        return true;
    default:
        return false;
    }
}

static long make_in_handler(struct guard_thread *thread, struct context *context, long number,
                            const u64 *arguments)
{
    switch (number) {
    case SYS_execve:
    case SYS_execveat:
        return execute(thread, context, number, arguments);
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        return peers__copy(number, arguments);
    case SYS_mlockall:
        /* Or it would fill in all that the guard has reserved. */
        return KERNEL(mlockall, arguments[0] | (arguments[0] & MCL_CURRENT ? LOCK_ON_FAULT : 0));
    case SYS_rt_sigaction:
        return signals__set_action(arguments);
    case SYS_rt_sigprocmask:
        return signals__set_mask(thread, context, arguments);
    case SYS_sigaltstack:
        return signals__set_stack(thread, context, arguments);
    case SYS_exit:
        return end_thread(thread, arguments);
    default:
        return change_mappings(thread, context, number, arguments);
    }
}

/* It takes from the process something that the guard relies on, or works only in its place. */
static bool ends_supervision(const siginfo_t *info, const u64 *arguments)
{
    u32 first = arguments[0];

    return info->si_arch != AUDIT_ARCH_X86_64 || !threads__current() ||
           info->si_syscall == SYSTEM_CALL_URETPROBE || info->si_syscall == SYSTEM_CALL_UPROBE ||
           (info->si_syscall == SYS_seccomp && first <= SECCOMP_SET_MODE_FILTER) ||
           (info->si_syscall == SYS_prctl &&
            (first == PR_SET_SECCOMP || first == SET_SYSCALL_USER_DISPATCH)) ||
           (info->si_syscall == SYS_arch_prctl &&
            (first == SET_GS || first == ENABLE_SHADOW_STACK));
}

static void leave_return_note(const struct context *context)
{
    u64 sp = context->registers[REG_RSP], note = sp - RETURN_NOTE_OFFSET;

    if (note / PAGE_BYTES == sp / PAGE_BYTES || kernel__can_write(note, sizeof(u64)))
        *(u64 *)note = context->registers[REG_RIP];
}

static void pass_on(struct guard_thread *thread, struct context *context, long number)
{
    if (guard.key_rights)
        leave_return_note(context);
    else if (!thread->must_hold && !thread->is_in_mpi)
        waits__begin(thread, context, number);
    if (transfers__is_one(number) && !thread->is_in_mpi && !thread->is_exempt && !guard.is_over)
        thread->judged_call = number + 1;
    thread->must_hold = false;
    thread->rcx = thread->target = context->registers[REG_RIP];
    context->registers[REG_RIP] = (u64)routine_system_call;
}

static void end_with(void (*end)(enum guard_limit reason))
{
    common__lock();
    end(LIMIT_PROCESS_FEATURE);
    common__unlock();
}

void system_calls__take(struct guard_thread *thread, struct context *context, const siginfo_t *info)
{
    u64 *registers = context->registers;
    const u64 arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                             registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    long number = info->si_syscall;

    if (ends_supervision(info, arguments)) {
        access__open(thread);
        end_with(common__abandon);
        registers[REG_RIP] -= CALL_INSTRUCTION_BYTES;
    } else if (number == SYS_rt_sigreturn) {
        access__open(thread);
        signals__return(thread, context);
    } else if (number == SYS_clone || number == SYSTEM_CALL_CLONE3 || number == SYS_fork ||
               number == SYS_vfork) {
        access__open(thread);
        if (!children__make(thread, context, info, arguments))
            registers[REG_RIP] -= CALL_INSTRUCTION_BYTES;
    } else if (is_made_in_handler(thread, number, arguments)) {
        access__open(thread);
        registers[REG_RAX] = make_in_handler(thread, context, number, arguments);
    } else {
        /* The kernel would use the pages later, with whatever rights the thread has then. */
        if (number == SYSTEM_CALL_IO_URING_SETUP) {
            access__open(thread);
            end_with(common__end);
        }
        pass_on(thread, context, number);
    }
}

void system_calls__recover(struct guard_thread *thread, struct context *context)
{
    u64 *registers = context->registers, pc = registers[REG_RIP];

    if (pc >= (u64)routine_system_call && pc < (u64)routine_leave) {
        registers[REG_RCX] = thread->target;
        registers[REG_RIP] =
            thread->target - (pc == (u64)routine_system_call ? CALL_INSTRUCTION_BYTES : 0);
    }
    if (thread->unheld_call)
        waits__end(thread, context);
    if (thread->judged_call && registers[REG_RIP] == thread->target &&
        (long)registers[REG_RAX] > 0) {
        common__lock();
        transfers__judge(thread->judged_call - 1, context);
        common__unlock();
    }
    thread->judged_call = 0;
}
