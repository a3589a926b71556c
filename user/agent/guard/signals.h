/*
 * The program's signals. The guard takes each one on its own stack, and hands it on as the kernel
 * would have. SIGSEGV and SIGSYS are never really blocked, nor is the program's alternate stack
 * really set, but the program is told what it has asked for.
 */
#pragma once

#include "agent/guard/context.h"
#include "agent/guard/threads.h"

#define GUARD_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGSYS))

void signals__take_over(struct guard_thread *thread);
/* Has the handler take the signal, in place of the program's, during the work. Returns its result.
 */
bool signals__borrow(int number, void (*handler)(int, siginfo_t *, struct context *),
                     bool (*work)(void));
/* In a child process. It writes no memory. */
void signals__give_back(void);

/* These are for the handler, with the pages open. Most stand in for a system call. */
long signals__set_action(const u64 *arguments);
long signals__set_mask(struct guard_thread *thread, struct context *context, const u64 *arguments);
long signals__set_stack(struct guard_thread *thread, const struct context *context,
                        const u64 *arguments);
void signals__return(struct guard_thread *thread, struct context *context);
/* Makes the context enter the program's handler. */
void signals__deliver(struct guard_thread *thread, struct context *context, siginfo_t *info);

/* In a thread that is not supervised. */
void signals__call_handler(int number, siginfo_t *info, struct context *context);
void signals__raise(int number);
