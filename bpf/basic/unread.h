/* Keeps memory that could not be read, such as a page on its way to another node, from misleading.
 */
#pragma once

#include "../frames.h"

INLINE void doubt_call(struct process *process, struct frame *frame)
{
    doubt_handles(process, frame);
    if (request_array(frame))
        process->unseen_kinds |= 1U << HANDLE_REQUEST;
    frame->traffic.flags |= HANDLE_UNSIZED;
}

#if BASIC
VERIFIED_ONCE int note_unread(void)
{
    struct thread *thread = thread_of(bpf_get_current_task_btf());
    struct process *process = thread ? process_of(thread) : NULL;

    if (!process || process->bystander)
        return 0;
    ADD(process->losses[LOSS_READS], 1);
    doubt_call(process, frame_in_hand(thread));
    return 0;
}
#endif
