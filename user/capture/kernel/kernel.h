/* The loaded BPF programs and their maps. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"

/* The skeleton's type alone, without the object that its functions embed. */
#include "mpitrace.type.h"

struct kernel {
    struct programs *skeleton; /* NULL where only agents record */
    struct loading *loading;
    int entry_program_fd, exit_program_fd; /* once they have been awaited */
    /* Mapped, so BPF changes these while they are read. */
    struct tracer_state *state;
    struct call_rule *rules;
    struct process *processes;
    struct thread_view *views;
    u32 process_slots;
    char *lacks; /* the optional features for want of which the programs are basic; else NULL */
    bool reads_counters;
    /* See shares.h. */
    u32 user_share;
    const struct bpf_map *room_maps[ROOM_COUNT];
    uid_t account_users[MAX_ACCOUNTS];
};

static inline bool kernel__has_bpf(const struct kernel *kernel)
{
    return kernel->skeleton;
}

/* The longest that a job waits for a silent tracer; 0 if the user has set it wrongly. */
u64 kernel__hold_limit_ns(GError **error);

/* The programs on calls take longest, and are still being verified when this returns. */
struct kernel *kernel__new(const struct settings *settings, GError **error);
bool kernel__await_call_programs(struct kernel *kernel, GError **error);
/* Only the tables that the tracer mirrors the agents in. */
struct kernel *kernel__new_without_bpf(GError **error);
/* Attaches the programs that follow forks, execs and exits. */
bool kernel__trace_processes(struct kernel *kernel, GError **error);
/* For --check-buffers. Sets errno on failure. */
bool kernel__trace_unmappings(struct kernel *kernel);
void kernel__free(struct kernel *kernel);

#define MAP_FD(kernel, name) bpf_map__fd((kernel)->skeleton->maps.name)
#define KERNEL_MAP(kernel, name) ((kernel)->skeleton ? (kernel)->skeleton->maps.name : NULL)
#define PROGRAM_FD(kernel, name) bpf_program__fd((kernel)->skeleton->progs.name)
#define SWEEP(kernel, name, visit, context)                                                        \
    kernel__sweep(kernel, (kernel)->skeleton->maps.name, visit, context)

/* Visits every entry of a hash map, and deletes those for which visit returns true. */
void kernel__sweep(const struct kernel *kernel, const struct bpf_map *map,
                   bool (*visit)(const void *key, const void *value, void *context), void *context);
