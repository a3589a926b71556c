/* The threads that the guard supervises. Each has a record, which gs points to, and a stack. */
#pragma once

#include <stddef.h>

#include "agent/guard/kernel.h"

#define GUARD_STACK_BYTES (124 * 1024ULL)
#define STACK_AUTODISARM (1U << 31)

/* For code that reaches the record through gs. */
#define SLOT_RAX 0
#define SLOT_RCX 8
#define SLOT_RDX 16
#define SLOT_SPARE 24
#define SLOT_TARGET 32
#define SLOT_LOOK_UP 40
#define SLOT_LEAVE 48
#define SLOT_JUMPS_LEFT 56
#define SLOT_CLOSING_RIGHTS 60
#define SLOT_LEAVES_BY_TRAP 64

struct guard_thread {
    u64 rax, rcx, rdx, spare; /* the program's, while a copy uses the registers */
    u64 target;
    const void *look_up, *leave;
    u32 jumps_left;
    u32 closing_rights; /* the bits that close the keys to it; 0 while they are to be open */
    u32 leaves_by_trap;

    u8 dispatches; /* the kernel reads this at each system call */
    bool is_taken, has_ended;
    bool is_handling, is_in_mpi;
    bool was_born_in_mpi;
    bool is_exempt;  /* the keys stay open to it */
    bool is_holding; /* without keys: it keeps the pages open */
    bool is_exposed; /* without keys: only closed pages would show its accesses */
    bool must_hold;  /* for the system call that it is about to repeat */
    bool is_alone;   /* it runs one instruction, with its signals blocked */
    bool owes_signal;
    u32 tid;
    long unheld_call; /* its number plus 1, while it is in one that leaves the pages closed */
    long judged_call; /* likewise, in one whose result tells which bytes it has used */
    u64 entered_at;   /* the instruction whose fault began the copies */
    u64 own_mask;     /* while it is alone */
    u64 thread_pointer, removals_seen;

    /* What the program believes. */
    u64 blocked, deferred; /* of the guard's two signals */
    stack_t program_stack;

    u64 clone_flags; /* until it has begun */
    bool has_new_stack;

    /* Stands in for the program's memory at that address, during an unheld call. */
    u64 output_address, output[448];
};

_Static_assert(sizeof(struct guard_thread) <= PAGE_BYTES, "it has one page");
_Static_assert(offsetof(struct guard_thread, leaves_by_trap) == SLOT_LEAVES_BY_TRAP, "as above");

bool threads__start(void);
/* These two need the lock. NULL if there are too many. */
struct guard_thread *threads__take(void);
/* NULL after the last that was ever taken. */
struct guard_thread *threads__at(u32 index);

/* Has the kernel send the calling thread's system calls to the guard, once it dispatches. */
bool threads__supervise(struct guard_thread *thread);
/* NULL in one that is not supervised. */
struct guard_thread *threads__current(void);
void threads__set_current(struct guard_thread *thread);
stack_t threads__stack(const struct guard_thread *thread);
/* NULL if it is none of the guard's. */
struct guard_thread *threads__owning(const stack_t *stack);
