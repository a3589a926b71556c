/* What the checker of a process is given. It runs in that process's agent, or in the tracer. */
#pragma once

#include "bpf/shared/maps.h"
#include "buffers/faults.h"
#include "elf/space.h"
#include "record/record.h"

struct buffer;
struct checker;
struct watch;

enum code_owner {
    OWNER_RUNTIME, /* a language's or the system's, which only acts for its caller */
    OWNER_OTHER,
    OWNER_LIBRARY,
    OWNER_APPLICATION,
};

/* How the checker learns of code, and has memory watched. Those marked so may be NULL. */
struct checker_host {
    /* The stack is a copy from the note's sp up, or NULL. */
    void (*walk)(struct checker *checker, const struct note *note, const u8 *stack, size_t bytes,
                 struct backtrace *trace);
    enum code_owner (*owner_of)(struct checker *checker, const struct note *note, u64 address);
    u64 (*place_of)(struct checker *checker, u64 return_address);
    /* If the innermost code that is the program's own is a script, its frames and how many. */
    u32 (*script_places)(const struct backtrace *trace, u64 *places, u32 room); /* or NULL */
    bool (*is_programs_thread)(void); /* NULL if that is not known */
    void (*watch_buffer)(struct checker *checker, struct buffer *buffer);
    void (*unwatch_buffer)(struct checker *checker, struct buffer *buffer);
    void (*after_post)(struct checker *checker, const struct buffer *received); /* or NULL */
    void (*after_last)(struct checker *checker);                                /* or NULL */
    /* Sets its watched_bytes. */
    void (*begin_watch)(struct checker *checker, struct watch *watch);
    /* It has left the list already, or is about to be replaced. */
    void (*end_watch)(struct checker *checker, const struct watch *watch);
};

struct checker_results {
    struct buffer_coverage coverage;
    struct fault_set faults;
};

struct checker_setup {
    pid_t pid;
    struct process *process;
    u32 stack_depth;
    const struct checker_host *host;
    struct checker_results *results; /* zeroed */

    /* The rest is only for the tracer's host. */
    struct space *space;
    struct module *library;
    bool watches_every_post;
    int watchpoint_program_fd;
    /* A new array of the pid_t of the threads to watch. */
    GArray *(*list_threads)(void *context);
    void *context;
};
