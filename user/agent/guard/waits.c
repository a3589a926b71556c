#include "agent/guard/waits.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>

#include "agent/guard/pages.h"

/* On a closed page these fail before they wait, or lose nothing, so they can be made again. */
static bool can_repeat(long number, const u64 *registers)
{
    int command = (int)registers[REG_RSI] & FUTEX_CMD_MASK;

    if (number == SYS_futex)
        return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE;
    return number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYS_sched_yield ||
           number == SYS_pause || number == SYS_rt_sigsuspend || number == SYS_poll ||
           number == SYS_nanosleep || number == SYS_clock_nanosleep;
}

/* The register that points to what the call writes once it has waited; or NULL. */
static u64 *output_of(long number, u64 *registers)
{
    if (number == SYS_poll)
        return &registers[REG_RDI];
    if (number == SYS_nanosleep)
        return &registers[REG_RSI];
    return number == SYS_clock_nanosleep ? &registers[REG_R10] : NULL;
}

static u64 bytes_of(long number, const u64 *registers)
{
    return number == SYS_poll ? (u32)registers[REG_RSI] * sizeof(struct pollfd)
                              : sizeof(struct timespec);
}

/* Takes the lock. */
static void reach(struct guard_thread *thread, u64 address, u64 bytes)
{
    common__lock();
    if (pages__meet(0, address, address + bytes))
        pages__hold(thread, true);
}

void waits__begin(struct guard_thread *thread, struct context *context, long number)
{
    u64 *output = output_of(number, context->registers);
    u64 bytes = bytes_of(number, context->registers);
    bool is_ready = can_repeat(number, context->registers);

    if (output && *output && bytes) {
        reach(thread, *output, bytes);
        is_ready = bytes <= sizeof(thread->output) && kernel__can_read(*output, bytes);
        if (is_ready) {
            memcpy(thread->output, (const void *)*output, bytes);
            thread->output_address = *output;
            *output = (u64)thread->output;
        }
        common__unlock();
    }
    thread->unheld_call = is_ready ? number + 1 : 0;
}

/* The kernel tries, by adding 0. */
static bool is_writable(u64 address)
{
    u32 unwaited = 0;

    return KERNEL(futex, (u64)&unwaited, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & -sizeof(u32),
                  FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static bool deliver(struct guard_thread *thread, long number, u64 address, u64 bytes)
{
    const struct pollfd *polled = (const void *)thread->output;
    bool can_deliver;

    reach(thread, address, bytes);
    can_deliver = is_writable(address) && is_writable(address + bytes - 1);
    if (can_deliver && number != SYS_poll)
        memcpy((void *)address, thread->output, bytes);
    for (u64 i = 0; can_deliver && number == SYS_poll && i < bytes / sizeof(*polled); i++)
        ((struct pollfd *)address)[i].revents = polled[i].revents;
    common__unlock();
    return can_deliver;
}

void waits__end(struct guard_thread *thread, struct context *context)
{
    u64 *registers = context->registers, address = thread->output_address;
    long number = thread->unheld_call - 1, result = (long)registers[REG_RAX];
    bool has_returned = registers[REG_RIP] == thread->target;
    bool has_output = result == -EINTR || (number == SYS_poll && result >= 0);

    thread->unheld_call = 0;
    thread->output_address = 0;
    if (address)
        *output_of(number, registers) = address;
    if (!has_returned)
        return;
    if (result == -EFAULT) {
        registers[REG_RAX] = number;
        registers[REG_RIP] -= CALL_INSTRUCTION_BYTES;
        thread->must_hold = true;
    } else if (address && has_output &&
               !deliver(thread, number, address, bytes_of(number, registers))) {
        registers[REG_RAX] = -EFAULT;
    }
}
