#include "agent/guard/access.h"

#include "agent/guard/copies.h"
#include "agent/guard/pages.h"
#include "agent/guard/routines.h"
#include "agent/guard/shadow.h"

static void hold(struct guard_thread *thread, bool holds, bool is_exposed)
{
    if (guard.key_rights || (thread->is_holding == holds && thread->is_exposed == is_exposed))
        return;
    common__lock();
    pages__expose(thread, false);
    pages__hold(thread, holds);
    pages__expose(thread, is_exposed);
    common__unlock();
}

void access__open(struct guard_thread *thread)
{
    hold(thread, true, false);
}

static void retire(struct guard_thread *thread, struct context *context)
{
    context__set_key_rights(context, guard.key_rights, 0);
    context->mask |= thread->blocked;
    context->stack = thread->program_stack;
    if (threads__current())
        threads__set_current(NULL);
    thread->has_ended = true;
}

void access__settle(struct guard_thread *thread, struct context *context)
{
    u64 pc = context->registers[REG_RIP];
    bool is_aside = copies__hold(pc) || pc == (u64)routine_system_call;

    thread->closing_rights = thread->is_in_mpi || thread->is_exempt ? 0 : guard.closing_rights;
    thread->leaves_by_trap = !guard.key_rights || thread->is_alone || thread->judged_call;
    context__set_key_rights(context, guard.key_rights, is_aside ? 0 : thread->closing_rights);
    hold(thread, thread->is_in_mpi || (is_aside && !thread->unheld_call),
         !is_aside && !thread->is_in_mpi && !thread->was_born_in_mpi);
    thread->is_handling = false;
    __atomic_store_n(&thread->dispatches, true, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&guard.is_abandoned, __ATOMIC_SEQ_CST))
        return;
    thread->dispatches = false;
    if (!is_aside)
        retire(thread, context);
}

void access__prepare(struct guard_thread *thread, u64 thread_pointer)
{
    u64 word = pages__sequence_word(thread_pointer), start, end;

    thread->look_up = routine_look_up;
    thread->leave = routine_leave;
    thread->thread_pointer = thread_pointer;
    pages__of_thread(thread_pointer, &start, &end);
    if (pages__meet(0, start, end))
        guard.client->give_up(start, end, LIMIT_SPECIAL_MEMORY);
    /* The kernel could not restart a sequence in a copy. This trap ends the copies before one. */
    if (word && shadow__prepare(true, word, sizeof(u64)))
        shadow__change(true, word, sizeof(u64), 1);
    else if (word)
        common__end(LIMIT_NO_MEMORY);
}
