/* The executable mappings and the memory of one process, which outlive it as far as they can. */
#pragma once

#include <sys/types.h>

#include "elf/mapping.h"

struct space;
struct viewer;

/* Empty until the first refresh, which also reports a process that does not exist. */
struct space *space__new(pid_t pid);
void space__free(struct space *space);

/*
 * Reads the process's mappings again, opening new files through /proc/PID/map_files so that
 * deleted files, other mount namespaces and overlays all work. A mapping that has gone is
 * listed until another takes its place. On failure, as after the process's exit, nothing changes.
 */
int space__refresh(struct space *space);

/* Until the next call: the process's own /proc/self/mem, for where Yama keeps others from it. */
void space__lend_memory(pid_t pid, int fd);

/* Sorted by address; valid until the next refresh. */
const struct mapping *space__mappings(const struct space *space, size_t *count);
const struct mapping *space__mapping_at(const struct space *space, u64 address);

/* A new array of all the modules that its places can be in; some may stand twice. */
GPtrArray *space__modules(const struct space *space);
const struct viewer *space__viewer(const struct space *space);

/* The address with the tag of the code that is there now, by which that can be found later. */
u64 space__place(const struct space *space, u64 address);
/* The mapping that a place is in, even if another has its addresses by now. */
const struct mapping *space__mapping_of(const struct space *space, u64 place);
/* Whether more than one file has had the address. */
bool space__was_displaced(const struct space *space, u64 address);
/* How often a refresh has found a file's addresses taken by another. */
u32 space__displacements(const struct space *space);

/* The first file that the last refresh was refused, with the negative errno; or NULL. */
const char *space__unreadable_file(const struct space *space, int *cause);

/* The run-time address of a symbol, looking in the program first as the loader does; or 0. */
u64 space__lookup(struct space *space, const char *name);

/* Reads all size bytes, or returns a negative errno. */
int space__read(struct space *space, u64 address, void *buffer, size_t size);

/* Where a call or jump in the mapping leads, through its slot if it has one; 0 if unknown. */
u64 space__resolve(struct space *space, const struct mapping *mapping, struct call_target target);

/* Appends the struct frame of the call that returns to place, after those inlined there. */
void space__describe_call(struct space *space, u64 place, GArray *frames);
/* Why some of the module's source lines are missing; or NULL. */
const char *space__line_trouble(const struct space *space, const struct module *module);

/* A thread's registers, and a copy of its stack from sp up; stack may be NULL. */
struct thread_snapshot {
    u64 pc, sp, fp, link;
    const u8 *stack;
    size_t stack_bytes;
    bool lacks_fp;     /* so a frame that needs it is searched for on the stack */
    bool may_have_run; /* between its registers and the copy, so each frame is checked */
    bool goes_on_live; /* past the copy's end, if the process has a fitting frame there by now */
};

/* Gives the thread a copy of the top of its live stack, and returns that for the caller to free. */
u8 *space__copy_stack(struct space *space, struct thread_snapshot *thread);

#define MAX_WALK_DEPTH 128

struct backtrace {
    u64 pc[MAX_WALK_DEPTH]; /* the thread's own, then return addresses */
    u64 sp[MAX_WALK_DEPTH];
    u64 pc_slot[MAX_WALK_DEPTH]; /* where on the stack each was; 0 if in a register */
    unsigned depth;
    bool complete; /* reached the outermost frame, or the frame that stop() accepted */
};

/*
 * Walks the stack, through the vDSO and PLT stubs too. Reads the copy if there is one, else the
 * live process. stop may be NULL; the frame that it accepts is the last in the result.
 * An address in no module is the last of an incomplete one.
 */
void space__unwind(struct space *space, const struct thread_snapshot *thread,
                   bool (*stop)(u64 pc, void *context), void *context, struct backtrace *result);
