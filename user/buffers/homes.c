/*
 * Notices a stack frame that returns while a buffer in it is in flight. No probe is put on the
 * function: its frame is gone once the stack pointer is above it or its return address is.
 */
#include <string.h>

#include "buffers/state.h"

#define MAX_HOMES 64

static struct home *walk_to(struct checker *checker, const struct note *note, u64 address)
{
    struct thread_snapshot thread = {.pc = note->pc, .sp = note->sp, .fp = note->fp};
    struct backtrace trace;

    space__unwind(checker->setup.space, &thread, NULL, NULL, &trace);
    for (unsigned caller = 1; caller < trace.depth; caller++) {
        struct home home = {
            .tid = note->tid,
            .low = trace.sp[caller - 1],
            .high = trace.sp[caller],
            .slot = trace.pc_slot[caller],
            .stack_top = trace.sp[trace.depth - 1],
        };

        if (address >= home.low && address < home.high && home.slot &&
            memory__read(checker->subject.pid, home.slot, &home.return_address, sizeof(u64)))
            return g_memdup2(&home, sizeof(home));
    }
    return NULL;
}

struct home *homes__find(struct checker *checker, const struct note *note, u64 address)
{
    struct home *found = NULL;

    if (address - note->sp > MAX_STACK_BYTES)
        return NULL;
    for (guint i = 0; i < checker->homes->len && !found; i++) {
        struct home *home = checker->homes->pdata[i];

        if (!home->gone && home->tid == note->tid && address >= home->low && address < home->high)
            found = home;
    }
    if (!found && checker->homes->len < MAX_HOMES) {
        found = walk_to(checker, note, address);
        if (found)
            g_ptr_array_add(checker->homes, found);
    }
    if (found)
        found->references++;
    return found;
}

void homes__release(struct checker *checker, struct home *home)
{
    if (home && !--home->references)
        g_ptr_array_remove(checker->homes, home);
}

static bool has_returned(const struct checker *checker, const struct home *home,
                         const struct note *note, const u8 *stack, size_t bytes)
{
    u64 position = home->slot - note->sp, found;

    if (home->tid == note->tid && note->sp >= home->high && note->sp <= home->stack_top)
        return true;
    if (home->tid == note->tid && position < bytes && bytes - position >= sizeof(found))
        memcpy(&found, stack + position, sizeof(found));
    else if (!memory__read(checker->subject.pid, home->slot, &found, sizeof(found)))
        return false;
    return found != home->return_address;
}

static void evict(struct checker *checker, struct home *home)
{
    struct fault fault = {.kind = FAULT_FRAME_RETURNED,
                          .call.place = space__place(checker->setup.space, home->return_address)};
    struct block span = {(s64)home->low, (s64)(home->high - home->low)};

    home->gone = true;
    home->references++;
    for (int use = 0; use < USE_COUNT; use++) {
        g_autoptr(GPtrArray) near = pending__near(checker, use, span);

        for (guint i = 0; i < near->len; i++) {
            struct buffer *buffer = near->pdata[i];

            if (buffer->home == home) {
                checker__report(checker, buffer, &fault);
                pending__remove(checker, buffer);
            }
        }
    }
    homes__release(checker, home);
}

void homes__check(struct checker *checker, const struct note *note, const u8 *stack, size_t bytes)
{
    /* Backwards, since one may be removed. */
    for (guint i = checker->homes->len; i-- > 0;) {
        struct home *home = checker->homes->pdata[i];

        if (!home->gone && has_returned(checker, home, note, stack, bytes))
            evict(checker, home);
    }
}
