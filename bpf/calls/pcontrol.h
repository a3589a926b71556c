/* What MPI_Pcontrol means to each of the tools whose place mpitrace takes. */
#pragma once

#include "bpf/core/arguments.h"
#include "bpf/core/regions.h"

#ifdef __bpf__
#include "bpf/core/hold.h"
#endif

enum {
    MPILEAKS_OFF,
    MPILEAKS_ON,
    MPILEAKS_DUMP
};

enum {
    MPIP_OFF,
    MPIP_ON,
    MPIP_RESET,
    MPIP_REPORT,
    MPIP_CONCISE_REPORT
};

/* Where Fortran passes either a hidden length or a pointer, no pointer is this small. */
#define MAX_HIDDEN_LENGTH 65535

/* How many arguments the code before each return address passes, as the tracer worked out. */
HASH(pcontrol_sites, struct place_key, u32, 16384);

INLINE u32 *pcontrol_site(struct thread *thread, const struct process *process,
                          const struct frame *frame)
{
    struct place_key key = {.tracee_id = process->tracee_id, .place = frame->caller.pc};
    u32 *count = bpf_map_lookup_elem(&pcontrol_sites, &key);

    if (!count && !process->marks.sites_full) {
        hold(thread, EVENT_PCONTROL_SITE, frame->caller.pc, frame->args[2]);
        count = bpf_map_lookup_elem(&pcontrol_sites, &key);
    }
    return count;
}

/* The function is variadic: a register that was not passed may still point to an older name. */
INLINE u32 arguments_passed(struct thread *thread, struct process *process,
                            const struct frame *frame)
{
    u32 *count = pcontrol_site(thread, process, frame);

    if (count)
        return *count;
    ADD(process->losses[LOSS_REGIONS], 1);
    return 0;
}

INLINE void control_as_ipm(struct thread *thread, struct process *process,
                           const struct frame *frame, s32 level)
{
    u64 first_length = MAX_LABEL_BYTES, second_length = MAX_LABEL_BYTES;
    u32 count = level == -1 ? 0 : arguments_passed(thread, process, frame);
    struct name name = {0};

    if (level == -1)
        end_region(thread, process, false);
    if (count < 2)
        return;
    if (frame->cookie.fortran) {
        count = frame->args[3] <= MAX_HIDDEN_LENGTH ? 2 : 3;
        first_length = (u32)(count == 2 ? frame->args[3] : frame->args[4]);
        second_length = (u32)frame->args[5];
    }
    read_name(&name, frame->args[2], first_length);
    if (level == 1) {
        begin_region(thread, process, &name);
    } else if (count > 2 && name.words[0] == *(const u64 *)"enter\0\0") {
        read_name(&name, frame->args[3], second_length);
        begin_region(thread, process, &name);
    } else if (count > 2 && name.words[0] == *(const u64 *)"exit\0\0\0") {
        end_region(thread, process, false);
    } else if (level == 0) {
        count_tag(process, &name);
    }
}

INLINE void control_as_mpip(struct thread *thread, struct process *process, s32 level)
{
    if (level == MPIP_RESET)
        process->marks.reset_asked = true;
    else if (level == MPIP_REPORT || level == MPIP_CONCISE_REPORT)
        hold(thread, EVENT_DUMP, 0, 0);
    else
        set_paused(process, level == MPIP_OFF);
}

INLINE void control_as_mpileaks(struct thread *thread, struct process *process, s32 level)
{
    if (level == MPILEAKS_DUMP)
        hold(thread, EVENT_DUMP, 0, 0);
    else if (level == MPILEAKS_OFF || level == MPILEAKS_ON)
        process->unlisted = level == MPILEAKS_OFF;
}

INLINE s32 pcontrol_level(const struct frame *frame)
{
    return frame->cookie.fortran ? read_int(frame->args[1], 0) : (s32)frame->args[1];
}

INLINE void apply_pcontrol(struct thread *thread, struct process *process,
                           const struct frame *frame)
{
    s32 level = pcontrol_level(frame);

    if (settings.pcontrol == PCONTROL_IPM)
        control_as_ipm(thread, process, frame, level);
    else if (settings.pcontrol == PCONTROL_MPIP)
        control_as_mpip(thread, process, level);
    else if (settings.pcontrol == PCONTROL_MPILEAKS)
        control_as_mpileaks(thread, process, level);
}
