#include "agent/guard/elders.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/guard/access.h"
#include "agent/guard/common.h"
#include "agent/guard/signals.h"

/* The C library keeps it for setuid, and lets no program block it. */
#define ADOPTION_SIGNAL 33
/* A pool's idle workers spin for up to 200 ms before they sleep. */
#define MOST_LOOKS 100
#define LOOK_INTERVAL_NS 5000000
#define NAP_NS 50000

static u64 switches;
static enum {
    ADOPTION_DUE,
    ADOPTION_DONE,
    ADOPTION_FAILED
} adoption;

static bool holds_for_all(bool (*holds)(long tid))
{
    long folder = KERNEL(open, (u64) "/proc/self/task", O_RDONLY | O_CLOEXEC), bytes;
    _Alignas(struct dirent64) char entries[2048] = "";
    bool all = true;

    while ((bytes = KERNEL(getdents64, folder, (u64)entries, sizeof(entries))) > 0) {
        for (const struct dirent64 *entry = (void *)entries; all && (char *)entry < entries + bytes;
             entry = (void *)((char *)entry + entry->d_reclen)) {
            long tid = strtol(entry->d_name, NULL, 10);

            all = !tid || tid == KERNEL(gettid, 0) || holds(tid);
        }
    }
    KERNEL(close, folder);
    return all && !bytes;
}

static void read_about(long tid, const char *name, char text[KERNEL_TEXT_BYTES])
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/self/task/%ld/%s", tid, name);
    kernel__read_text(path, text);
}

/* All ones if it is missing. */
static u64 number_after(const char *text, const char *key, int base)
{
    const char *found = strstr(text, key);

    return found ? strtoull(found + strlen(key), NULL, base) : ~0ULL;
}

/* After a signal, the kernel goes on with a wait on a futex only if that has no time limit. */
static bool is_at_rest(long tid)
{
    char text[KERNEL_TEXT_BYTES], *next = text;
    u64 call[5], command; /* its number, and its first arguments */

    read_about(tid, "syscall", text);
    for (int i = 0; i < 5; i++)
        call[i] = strtoull(next, &next, 0);
    command = call[2] & FUTEX_CMD_MASK & ~0U;
    if (call[0] != SYS_futex || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || call[4])
        return false;
    read_about(tid, "status", text);
    switches += number_after(text, "\nvoluntary_ctxt_switches:", 10);
    return !(number_after(text, "\nSigBlk:", 16) & SIGNAL_BIT(ADOPTION_SIGNAL));
}

/* They are looked at one by one, so it takes two rounds to know that none has woken another. */
bool elders__are_at_rest(void)
{
    u64 earlier = ~0ULL;

    for (int look = 0; look < MOST_LOOKS; look++) {
        switches = 0;

        bool all_rest = holds_for_all(is_at_rest);

        if (all_rest && switches == earlier)
            return true;
        earlier = all_rest ? switches : ~0ULL;
        if (!all_rest)
            KERNEL(nanosleep, (u64) & (struct timespec){0, LOOK_INTERVAL_NS});
    }
    return false;
}

static void submit(int number, siginfo_t *info, struct context *context)
{
    struct guard_thread *thread = NULL;
    stack_t stack = {0};

    (void)number, (void)info;
    KERNEL(sigaltstack, 0, (u64)&stack);
    common__lock();
    /* An alternate stack cannot be replaced while it is in use. */
    if (!(stack.ss_flags & SS_ONSTACK) && (thread = threads__take()))
        access__prepare(thread, kernel__thread_pointer());
    common__unlock();
    if (!thread || !threads__supervise(thread)) {
        __atomic_store_n(&adoption, ADOPTION_FAILED, __ATOMIC_RELEASE);
        return;
    }
    thread->is_handling = true;
    thread->program_stack = context->stack;
    thread->blocked = context->mask & GUARD_SIGNALS;
    context->stack = threads__stack(thread);
    context->mask &= ~GUARD_SIGNALS;
    access__settle(thread, context);
    __atomic_store_n(&adoption, ADOPTION_DONE, __ATOMIC_RELEASE);
}

static bool adopt(long tid)
{
    long pid = KERNEL(getpid, 0);

    adoption = ADOPTION_DUE;
    for (int number = ADOPTION_SIGNAL; __atomic_load_n(&adoption, __ATOMIC_ACQUIRE) == ADOPTION_DUE;
         number = 0) {
        long error = KERNEL(tgkill, pid, tid, number);

        if (error)
            return error == -ESRCH;
        KERNEL(nanosleep, (u64) & (struct timespec){0, NAP_NS});
    }
    return adoption == ADOPTION_DONE;
}

static bool adopt_all(void)
{
    return holds_for_all(adopt);
}

bool elders__adopt(void)
{
    return signals__borrow(ADOPTION_SIGNAL, submit, adopt_all);
}
