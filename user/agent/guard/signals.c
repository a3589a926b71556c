#include "agent/guard/signals.h"

#include <string.h>

#include "agent/guard/common.h"
#include "agent/guard/routines.h"

#define LAST_SIGNAL 64
#define HAS_RESTORER 0x04000000
#define SMALLEST_STACK_BYTES 2048
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FLAGS_CLEARED_FOR_HANDLER 0x10500 /* resume, direction and trap */

/* As the kernel takes it. */
struct action {
    u64 handler, flags, restorer, mask;
};

/* The program's, for each signal that has the guard's handler. */
static struct action actions[LAST_SIGNAL + 1];

static bool has_handler(const struct action *action)
{
    return action->handler != (u64)SIG_DFL && action->handler != (u64)SIG_IGN;
}

static long set_real_action(int number, const struct action *action)
{
    return KERNEL(rt_sigaction, number, (u64)action, 0, sizeof(u64));
}

static struct action real_action(int number)
{
    struct action action = {0};

    KERNEL(rt_sigaction, number, 0, (u64)&action, sizeof(u64));
    return action;
}

static long install(int number, const struct action *wanted)
{
    bool is_guards = SIGNAL_BIT(number) & GUARD_SIGNALS;
    struct action real = {(u64)routine_on_signal,
                          wanted->flags | SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                          (u64)routine_return_from_signal, ~0ULL};

    if (!is_guards && !has_handler(wanted))
        return set_real_action(number, wanted);
    if (is_guards)
        real.flags = (real.flags & ~(u64)SA_RESETHAND) | (has_handler(wanted) ? 0 : SA_RESTART);
    actions[number] = *wanted;
    actions[number].mask &= ~UNBLOCKABLE;
    return set_real_action(number, &real);
}

void signals__take_over(struct guard_thread *thread)
{
    stack_t own = threads__stack(thread);
    u64 unblocked = GUARD_SIGNALS;

    KERNEL(sigaltstack, (u64)&own, (u64)&thread->program_stack);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        struct action action = real_action(number);

        if (has_handler(&action) || (SIGNAL_BIT(number) & GUARD_SIGNALS))
            install(number, &action);
    }
    KERNEL(rt_sigprocmask, SIG_BLOCK, 0, (u64)&thread->blocked, sizeof(u64));
    thread->blocked &= GUARD_SIGNALS;
    KERNEL(rt_sigprocmask, SIG_UNBLOCK, (u64)&unblocked, 0, sizeof(u64));
}

bool signals__borrow(int number, void (*handler)(int, siginfo_t *, struct context *),
                     bool (*work)(void))
{
    struct action earlier = real_action(number);
    struct action action = {(u64)handler, SA_SIGINFO | SA_RESTART | HAS_RESTORER,
                            (u64)routine_return_from_signal, ~0ULL};
    bool result = !set_real_action(number, &action) && work();

    set_real_action(number, &earlier);
    return result;
}

void signals__give_back(void)
{
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        if (real_action(number).handler == (u64)routine_on_signal)
            set_real_action(number, &actions[number]);
    }
}

static long copy_out(u64 address, const void *data, u64 bytes)
{
    if (address && !kernel__can_write(address, bytes))
        return -EFAULT;
    if (address)
        memcpy((void *)address, data, bytes);
    return 0;
}

static bool copy_in(void *data, u64 address, u64 bytes)
{
    if (address && !kernel__can_read(address, bytes))
        return false;
    if (address)
        memcpy(data, (const void *)address, bytes);
    return true;
}

long signals__set_action(const u64 *arguments)
{
    int number = (int)arguments[0];
    struct action wanted, earlier;
    long result = 0;

    if (arguments[3] != sizeof(u64) || number < 1 || number > LAST_SIGNAL)
        return -EINVAL;
    if (!copy_in(&wanted, arguments[1], sizeof(wanted)))
        return -EFAULT;
    common__lock();
    earlier = real_action(number);
    if (earlier.handler == (u64)routine_on_signal)
        earlier = actions[number];
    if (arguments[1])
        result = install(number, &wanted);
    common__unlock();
    return result ?: copy_out(arguments[2], &earlier, sizeof(earlier));
}

void signals__raise(int number)
{
    KERNEL(tgkill, KERNEL(getpid, 0), KERNEL(gettid, 0), number);
}

static void take_mask(struct guard_thread *thread, struct context *context, u64 mask)
{
    thread->blocked = mask & GUARD_SIGNALS;
    context->mask = mask & ~GUARD_SIGNALS & ~UNBLOCKABLE;
    for (u64 due = thread->deferred & ~mask; due; due &= due - 1)
        signals__raise(__builtin_ctzll(due) + 1);
    thread->deferred &= mask;
}

long signals__set_mask(struct guard_thread *thread, struct context *context, const u64 *arguments)
{
    u64 earlier = context->mask | thread->blocked, given = 0;
    u32 how = arguments[0];

    if (arguments[3] != sizeof(u64))
        return -EINVAL;
    if (!copy_in(&given, arguments[1], sizeof(given)))
        return -EFAULT;
    if (arguments[1] && how > SIG_SETMASK)
        return -EINVAL;
    if (arguments[1] && how == SIG_UNBLOCK)
        take_mask(thread, context, earlier & ~given);
    else if (arguments[1])
        take_mask(thread, context, given | (how == SIG_BLOCK ? earlier : 0));
    return copy_out(arguments[2], &earlier, sizeof(earlier));
}

static bool is_on_program_stack(const struct guard_thread *thread, u64 sp)
{
    const stack_t *stack = &thread->program_stack;

    return !(stack->ss_flags & STACK_AUTODISARM) && sp - (u64)stack->ss_sp - 1 < stack->ss_size;
}

static long take_stack(struct guard_thread *thread, u64 sp, stack_t wanted)
{
    u32 mode = wanted.ss_flags & ~STACK_AUTODISARM;

    if (is_on_program_stack(thread, sp))
        return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && wanted.ss_size < SMALLEST_STACK_BYTES)
        return -ENOMEM;
    wanted.ss_flags &= ~SS_ONSTACK;
    thread->program_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = wanted.ss_flags} : wanted;
    return 0;
}

long signals__set_stack(struct guard_thread *thread, const struct context *context,
                        const u64 *arguments)
{
    stack_t earlier = thread->program_stack, wanted = {0};
    u64 sp = context->registers[REG_RSP];

    earlier.ss_flags |= is_on_program_stack(thread, sp) ? SS_ONSTACK : 0;
    if (!copy_in(&wanted, arguments[0], sizeof(wanted)))
        return -EFAULT;
    return (arguments[0] ? take_stack(thread, sp, wanted) : 0)
               ?: copy_out(arguments[1], &earlier, sizeof(earlier));
}

/* The signal comes again when the handler returns, and ends the process where it was. */
static void take_default(const siginfo_t *info)
{
    set_real_action(info->si_signo, &(struct action){0});
    KERNEL(rt_tgsigqueueinfo, KERNEL(getpid, 0), KERNEL(gettid, 0), info->si_signo, (u64)info);
}

/* Whether a handler is to run. Only the guard's two signals can come here without one. */
static bool find_action(const siginfo_t *info, u64 blocked, struct action *action)
{
    u64 bit = SIGNAL_BIT(info->si_signo);

    *action = actions[info->si_signo];
    if ((bit & GUARD_SIGNALS) && (action->flags & SA_RESETHAND))
        actions[info->si_signo].handler = (u64)SIG_DFL;
    if (has_handler(action) && !(blocked & bit))
        return true;
    /* A fault cannot be ignored. */
    if (action->handler != (u64)SIG_IGN || info->si_code > 0)
        take_default(info);
    return false;
}

static u64 mask_for(const struct action *action, int number)
{
    return action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
}

/* Returns false if there is no room for its frame. */
static bool enter_handler(struct guard_thread *thread, struct context *context,
                          const siginfo_t *info, const struct action *action)
{
    const stack_t stack = thread->program_stack;
    u64 *registers = context->registers, top = registers[REG_RSP] - RED_ZONE_BYTES;
    bool is_nested = is_on_program_stack(thread, registers[REG_RSP]);
    bool switches = (action->flags & SA_ONSTACK) && stack.ss_size && !is_nested;
    struct signal_frame *frame;

    top = switches ? (u64)stack.ss_sp + stack.ss_size : top;
    frame = context__place_frame(context, top);
    if (((switches || is_nested) && (u64)frame <= (u64)stack.ss_sp) ||
        !kernel__can_write((u64)frame, top - (u64)frame))
        return false;
    context__copy_frame(context, info, top);
    frame->return_address = action->restorer;
    frame->context.mask |= thread->blocked;
    frame->context.stack = stack;
    if (stack.ss_flags & STACK_AUTODISARM)
        thread->program_stack = (stack_t){.ss_flags = SS_DISABLE};
    take_mask(thread, context, frame->context.mask | mask_for(action, info->si_signo));
    context__reset_extended(context);
    registers[REG_RIP] = action->handler;
    registers[REG_RSP] = (u64)frame;
    registers[REG_RDI] = info->si_signo;
    registers[REG_RSI] = (u64)&frame->info;
    registers[REG_RDX] = (u64)&frame->context;
    registers[REG_RAX] = 0;
    registers[REG_EFL] &= ~FLAGS_CLEARED_FOR_HANDLER;
    return true;
}

/* Returns false as above. */
static bool try_delivery(struct guard_thread *thread, struct context *context,
                         const siginfo_t *info)
{
    struct action action;
    bool is_handled;

    common__lock();
    is_handled = find_action(info, thread->blocked, &action);
    /* So that a core file has every page. */
    if (!is_handled && (action.handler != (u64)SIG_IGN || info->si_code > 0))
        thread->is_in_mpi = true;
    common__unlock();
    return !is_handled || enter_handler(thread, context, info, &action);
}

static void deliver_bad_frame(struct guard_thread *thread, struct context *context)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

    if (!try_delivery(thread, context, &info))
        take_default(&info);
}

void signals__deliver(struct guard_thread *thread, struct context *context, siginfo_t *info)
{
    if ((thread->blocked & SIGNAL_BIT(info->si_signo)) && info->si_code <= 0)
        thread->deferred |= SIGNAL_BIT(info->si_signo);
    else if (try_delivery(thread, context, info))
        return;
    else if (info->si_signo == SIGSEGV)
        take_default(info);
    else
        deliver_bad_frame(thread, context);
}

void signals__return(struct guard_thread *thread, struct context *context)
{
    const struct context *saved = (const void *)context->registers[REG_RSP];

    if (!context__restore(context, saved)) {
        deliver_bad_frame(thread, context);
        return;
    }
    take_mask(thread, context, saved->mask);
    take_stack(thread, context->registers[REG_RSP], saved->stack);
}

void signals__call_handler(int number, siginfo_t *info, struct context *context)
{
    struct action action;
    u64 mask;

    if (!find_action(info, 0, &action))
        return;
    mask = context->mask | mask_for(&action, number);
    KERNEL(rt_sigprocmask, SIG_SETMASK, (u64)&mask, 0, sizeof(mask));
    ((void (*)(int, siginfo_t *, void *))action.handler)(number, info, context);
}
