#include "agent/guard/children.h"

#include <sched.h>

#include "agent/guard/access.h"
#include "agent/guard/pages.h"
#include "agent/guard/routines.h"
#include "agent/guard/signals.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_THREAD | CLONE_SETTLS)

/* As clone3 takes it. */
struct request {
    u64 flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_bytes, thread_pointer;
};

static bool is_forked;

bool children__is_forked(void)
{
    return is_forked;
}

static struct request request_of(long number, const u64 *arguments)
{
    if (number == SYS_clone)
        return (struct request){(u32)arguments[0], .stack = arguments[1],
                                .thread_pointer = arguments[4]};
    if (number == SYSTEM_CALL_CLONE3 && kernel__can_read(arguments[0], sizeof(struct request)))
        return *(const struct request *)arguments[0];
    return (struct request){.flags = number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0};
}

static bool is_thread(u64 flags)
{
    return (flags & (THREAD_FLAGS | CLONE_VFORK)) == THREAD_FLAGS;
}

/* It shares the memory and runs beside its parent, but is no thread that the guard could follow. */
static bool is_stranger(u64 flags)
{
    return (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM && !is_thread(flags);
}

static void begin_unsupervised(const struct guard_thread *child, struct context *context)
{
    if (!(child->clone_flags & CLONE_VM)) {
        pages__remove_all();
        is_forked = guard.is_over = true;
        common__unlock();
    }
    threads__set_current(NULL);
    if (!(child->clone_flags & CLONE_SIGHAND))
        signals__give_back();
    context__set_key_rights(context, guard.key_rights, 0);
    context->mask |= child->blocked;
    context->stack = child->program_stack;
}

/* Every signal is blocked until it returns. */
static void begin(struct signal_frame *frame, u64 sp)
{
    struct context *context = &frame->context;
    struct guard_thread *child = threads__owning(&context->stack);

    context->registers[REG_RAX] = 0;
    if (child->has_new_stack)
        context->registers[REG_RSP] = sp;
    if (is_thread(child->clone_flags) && threads__supervise(child))
        access__settle(child, context);
    else
        begin_unsupervised(child, context);
}

static void prepare(struct guard_thread *child, const struct guard_thread *parent,
                    const struct request *request)
{
    child->clone_flags = request->flags;
    child->has_new_stack = request->stack != 0;
    child->blocked = parent->blocked;
    child->is_handling = true;
    child->was_born_in_mpi = parent->is_in_mpi || parent->was_born_in_mpi;
    if (is_stranger(request->flags))
        common__end(LIMIT_PROCESS_FEATURE);
    else if (is_thread(request->flags))
        access__prepare(child, request->thread_pointer);
    else
        child->program_stack = parent->program_stack;
}

bool children__make(struct guard_thread *parent, struct context *context, const siginfo_t *info,
                    const u64 *arguments)
{
    struct request request = request_of(info->si_syscall, arguments);
    bool shares_memory = request.flags & CLONE_VM;
    struct signal_frame *frame;
    struct guard_thread *child;
    long result;

    common__lock();
    child = threads__take();
    if (!child) {
        common__abandon(LIMIT_MANY_THREADS);
        common__unlock();
        return false;
    }
    prepare(child, parent, &request);
    frame = context__copy_frame(context, info, (u64)child);
    frame->context.stack = threads__stack(child);
    /* A copy of the memory is made with the lock, so that it has the tables whole. */
    if (shares_memory)
        common__unlock();
    result = routine_clone(info->si_syscall, arguments, frame, begin);
    if (shares_memory)
        common__lock();
    if (result < 0 || !shares_memory || (request.flags & CLONE_VFORK))
        child->is_taken = false;
    common__unlock();
    context->registers[REG_RAX] = result;
    return true;
}
