/* What the tracer gives the checker of a process. */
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
