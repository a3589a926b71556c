/* Which ranks take part in a collective: a communicator's, or those that opened a file. */
#pragma once

#include "bpf/calls/communicators.h"
#include "bpf/calls/handles.h"

HASH(file_groups, struct comm_key, struct collective_group, 16384);

/* All 0 if it is not known. */
INLINE struct collective_group group_of_call(struct process *process, const struct frame *frame)
{
    struct collective_group *group, unknown = {0};
    struct comm_state *comm;
    struct comm_key file;

    if (HAS(frame, ROLE_COMM)) {
        comm = find_comm(process, HANDLE_ARG(process, frame, ROLE_COMM));
        return comm ? (struct collective_group){comm->id, comm->size, comm->flags} : unknown;
    }
    file = comm_key(process, frame->rule.freed_kind ? frame->freed : ARG(frame, ROLE_FILE));
    group = bpf_map_lookup_elem(&file_groups, &file);
    return group ? *group : unknown;
}

/* For a call of the program's that has opened or closed a file. */
VERIFIED_ONCE int track_file_life(struct process *process, const struct frame *frame)
{
    struct collective_group group;
    struct comm_key file;

    if (!process || !frame)
        return 0;
    file = comm_key(process, frame->freed);
    if (frame->rule.freed_kind) {
        bpf_map_delete_elem(&file_groups, &file);
        return 0;
    }
    group = group_of_call(process, frame);
    if (read_handle(process, frame, HANDLE_FILE, ARG(frame, ROLE_MADE), &file.value) ||
        bpf_map_update_elem(&file_groups, &file, &group, BPF_ANY))
        ADD(process->losses[LOSS_COLLECTIVES], 1);
    return 0;
}
