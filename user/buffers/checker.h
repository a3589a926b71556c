/* Checks the buffers of one process, from the notes that BPF sends. See docs/buffers.md. */
#pragma once

#include "bpf/shared/maps.h"
#include "buffers/faults.h"
#include "elf/space.h"
#include "record/record.h"

struct checker;

struct checker_setup {
    pid_t pid;
    struct process *process;
    struct space *space;
    struct module *library;
    u32 stack_depth;
    bool watches_every_post;
    int watchpoint_program_fd;
    /* A new array of the pid_t of the threads to watch. */
    GArray *(*list_threads)(void *context);
    void *context;
};

/* The bits of enum buffer_duty. */
u8 checker__duties(unsigned function);
/* Whether the checks would go wrong without the function's probes. */
bool checker__needs(unsigned function);

struct checker *checker__new(const struct checker_setup *setup);
void checker__free(struct checker *checker);
/* Gives up the debug registers, and checks no more. */
void checker__stop(struct checker *checker);

void checker__take_note(struct checker *checker, const struct note *note);
/* Moves the watchpoints to what is pending now. For a thread that is held. */
void checker__place_watchpoints(struct checker *checker);
/*
 * Turns the watchpoints off if none was needed since the last call. Returns whether to call again.
 * While any is armed, some processors copy memory many times more slowly.
 */
bool checker__relax(struct checker *checker);

/* The set of struct fault. */
GHashTable *checker__faults(const struct checker *checker);
struct buffer_coverage checker__coverage(const struct checker *checker);
