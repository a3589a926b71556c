/* What the files of buffers/ share: the checker, and its operations and their buffers. */
#pragma once

#include "buffers/contents.h"
#include "buffers/operands.h"
#include "buffers/setup.h"
#include "buffers/watchpoints.h"

#define SPAN_CLASSES 64
#define REMEMBERED_FAULTS 64

/* A stack frame that holds a pending buffer or a request variable. */
struct owner_frame {
    u32 tid;
    unsigned references;
    bool gone;
    u64 low, high;
    u64 slot, return_address; /* the frame is there while the slot holds the address */
    u64 stack_top;
};

/* What earlier buffers that were posted at one place teach about the next. */
struct post_site {
    u64 turns;
    bool faulted;
    u64 changed_offset, changed_address; /* NO_OFFSET and 0 until one was seen to change */
};

struct buffer {
    struct operation *operation;
    enum use use;
    struct footprint *memory;
    u64 bytes;
    /* The rest is set only while it is pending. */
    GSequenceIter *by_address, *by_priority;
    u64 priority;
    struct contents *contents;
    struct owner_frame *owner;
    struct post_site *site;
    u64 turn;
    bool is_guarded;                 /* by the agent, in full */
    u64 guarded_since;               /* a number for the time since the guard's last gap */
    struct block words[WATCHPOINTS]; /* to watch, the best first */
    u8 word_count;
    u8 words_watched;                /* a bit for each that has been armed */
    guint faults[REMEMBERED_FAULTS]; /* hashes of the latest, so that each counts once */
    unsigned fault_count;
};

/* The ways in which a completing call can name an operation. */
enum handle_index {
    BY_REQUEST,
    BY_VARIABLE, /* for a request that the library gives to many operations */
    BY_WINDOW,   /* or by file, for split collective I/O */
    INDEX_COUNT
};

struct operation {
    struct call_site posted;
    bool persistent, active;
    s32 target;
    u64 keys[INDEX_COUNT]; /* 0 where it is not listed */
    GList links[INDEX_COUNT];
    struct owner_frame *variable_owner;
    struct buffer buffers[USE_COUNT];
};

struct checker {
    struct checker_setup setup;
    struct mpi_process mpi;
    struct buffer_filter *filter;
    u32 gaps;
    struct datatypes *types;
    GHashTable *allocations; /* by MPI_Alloc_mem: address to size */
    GHashTable *operations;
    GHashTable *indexes[INDEX_COUNT]; /* key to GQueue of operations */
    /* Pending buffers: by the bit length of their span and then by start, and the best first. */
    GSequence *by_address[USE_COUNT][SPAN_CLASSES];
    GSequence *by_priority;
    unsigned pending_count, compared_count;
    struct block hull; /* of all that were pending since none was */
    struct operation *newest;
    unsigned large_watched_count;
    u64 paced_until_ns;   /* when the large receives so far would be done, at the pace allowed */
    bool words_are_stale; /* those of a large buffer, which is seldom posted next */
    bool was_placed;      /* since watchpoint_policy__relax */
    GPtrArray *owners;
    GArray *exposures;     /* the memory of windows */
    GHashTable *unflushed; /* window to target to the struct call_site of a write to it */
    GHashTable *post_sites[USE_COUNT]; /* by place */
    struct watchpoints *watchpoints;   /* NULL until one is needed */
    GHashTable *accesses;              /* code address to struct access */
    struct watches *watches;
    struct armed_word program_words[WATCHPOINTS]; /* that those hold */
    unsigned program_word_count;
    struct fault_set *faults;
    struct buffer_coverage *coverage;
};

/* state.c */
void checker__lose(struct checker *checker, enum loss_kind kind);
/* Completes the fault with the buffer's origin, and counts it once for that buffer. */
void checker__report(struct checker *checker, struct buffer *buffer, struct fault *fault);
/* Whether BPF has kept every thread waiting that it should, so that what was read is true. */
bool checker__is_in_step(const struct checker *checker);

/* pending.c */
void pending__add(struct checker *checker, struct buffer *buffer, const struct note *note);
/* Does nothing if the buffer is not pending. */
void pending__remove(struct checker *checker, struct buffer *buffer);
/* A new array of the pending buffers whose span meets the range. */
GPtrArray *pending__near(const struct checker *checker, enum use use, struct block range);
void pending__compare(struct checker *checker, struct buffer *buffer, const struct note *note);
void pending__publish(struct checker *checker);

/* operations.c */
void operations__check_call(struct checker *checker, const struct call_note *call);
void operations__post(struct checker *checker, const struct call_note *call);
void operations__act_on_request(struct checker *checker, const struct request_note *request);
/* Completes those on a window or file. */
void operations__synchronize(struct checker *checker, const struct call_note *call);
/* Without a note, they are only forgotten. */
void operations__end_all(struct checker *checker, const struct note *note);

/* windows.c */
GArray *windows__new_list(void);
bool windows__changes_memory(unsigned function);
void windows__take_return(struct checker *checker, const struct call_note *call);
/* An operation that is done with its buffers may still be on its way to its target. */
void windows__take_write(struct checker *checker, const struct operation *operation);
void windows__take_synchronization(struct checker *checker, u64 window,
                                   const struct call_note *call);
void windows__take_free(struct checker *checker, const struct call_note *call);
bool windows__meet(const struct checker *checker, struct block range);
/* These two report, at the fault's place, and drop the memory in a range or a frame. */
void windows__release(struct checker *checker, struct block range, struct fault *fault);
void windows__evict(struct checker *checker, const struct owner_frame *owner, struct fault *fault);
void windows__forget_all(struct checker *checker);
/* Fills the filter's spans from first on, and returns the next free one. */
unsigned windows__publish(struct checker *checker, unsigned first);

/* owner_frames.c */
/* A reference to the frame that holds the address; NULL if it is not on the noting thread's stack.
 */
struct owner_frame *owner_frames__find(struct checker *checker, const struct note *note,
                                       u64 address);
void owner_frames__release(struct checker *checker, struct owner_frame *owner);

/* stack_lifetime.c */
/* Reports the buffers of frames that have returned. The stack is a copy from the note's sp up. */
void stack_lifetime__check(struct checker *checker, const struct note *note, const u8 *stack,
                           size_t bytes);

/* watched_words.c */
void watched_words__choose(struct buffer *buffer);
/* The widest aligned word of the block that holds the address. */
struct block watched_words__at(s64 address, struct block block);

/* accesses.c */
/* The kind of an access to a pending buffer; it may be known only that there was one. */
enum fault_kind accesses__kind(enum use use, bool loads, bool stores);
void accesses__take_release(struct checker *checker, const struct access_note *release);
/* Reports and drops the buffers with a byte in the range. */
void accesses__release(struct checker *checker, struct block range, struct fault *fault);
