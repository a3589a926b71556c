/* The program on the exits of every function; parser/exit_points.c says what those are. */
#pragma once

#include "bpf/calls/call_end.h"
#include "bpf/programs/call_entries.h"

/* By function and return address: whether the tracer has put a probe there. */
HASH(return_sites, struct place_key, u32, 32768);

OWN_STACK void account_on_own_stack(struct process *process, const struct frame *frame)
{
    struct call_delta delta;

    account_returned_call(process, frame, &delta);
}

OWN_STACK u64 result_at(const struct pt_regs *regs, u64 cookie, u64 sp)
{
    union probe_cookie exit = {.value = cookie};
    u64 result = exit.detail;

    if (exit.result_kind == RESULT_IN_REGISTER)
        return register_by_number(regs, exit.detail);
    if (exit.result_kind == RESULT_ON_STACK)
        target_read(&result, sizeof(result), sp + exit.detail);
    return result;
}

/* Opens a frame for MPI_Init if the tracer came during it, as nothing after it was missed. */
VERIFIED_ONCE int join_init(u32 function, u64 sp, u64 link)
{
    const struct call_rule *rule = rule_of(function);
    struct thread *thread;
    struct process *process;
    struct frame *frame;

    if (!rule || rule->action != ACTION_INIT || !meet_thread())
        return false;
    thread = current_thread();
    process = thread ? process_of(thread) : NULL;
    if (!process || !process->probed_ns || process->began_init || thread->depth ||
        (CALL_PUSH_BYTES && target_read(&link, sizeof(link), sp)) ||
        role_of_code(process, link) == CODE_LIBRARY)
        return false;
    frame = push_frame(thread, rule);
    frame->cookie = (union probe_cookie){.function = function};
    frame->sp = sp;
    frame->place = frame->return_address = frame->caller.pc = link;
    frame->internal = false;
    frame->region = frame->probe_ns = 0;
    frame->start_ns = process->probed_ns;
    frame->untimed = true;
    thread->depth++;
    process->began_init = true;
    ADD(process->hits[bounded(function, MAX_FUNCTIONS)], 1);
    ADD(process->hit_count, 1);
    return true;
}

/* Whether a probe in the caller will see the end of the innermost call. */
VERIFIED_ONCE int ends_in_caller(struct thread *thread, struct process *process)
{
    u64 now_ns = bpf_ktime_get_ns();
    struct place_key key;
    struct frame *frame;
    u32 *is_probed;

    if (!thread || !process)
        return false;
    frame = frame_at(thread, thread->depth - 1);
    key = (struct place_key){process->tracee_id, frame->cookie.function, frame->return_address};
    is_probed = bpf_map_lookup_elem(&return_sites, &key);
    if (!is_probed && !process->return_sites_full &&
        hold(thread, EVENT_RETURN_SITE, key.place, key.function)) {
        frame->start_ns += bpf_ktime_get_ns() - now_ns;
        is_probed = bpf_map_lookup_elem(&return_sites, &key);
    }
    return is_probed && *is_probed;
}

INLINE bool has_outputs(const struct frame *frame)
{
    return frame->rule.made_kind || frame->rule.freed_kind || frame->rule.class == CLASS_WAIT ||
           HAS(frame, ROLE_NEW_REQUEST) || HAS(frame, ROLE_STATUS) || HAS(frame, ROLE_FLAG);
}

/* Whether the hit is the end of the thread's innermost call, once those inside it are closed. */
INLINE bool ends_call(struct thread *thread, struct process *process, union probe_cookie exit,
                      u64 sp)
{
    struct frame *top = frame_at(thread, thread->depth - 1);

    if (!thread->depth)
        return false;
    return (top->sp == sp && !exit.shared && top->cookie.function == exit.function &&
            !abandoned_ns(process, top)) ||
           unwind_to_exit(thread, process, exit.value, sp);
}

/* Reads both, or the compiler would choose between addresses, which the verifier refuses. */
INLINE u64 frame_base(const struct pt_regs *regs, bool is_fp)
{
    u64 fp = READ_ONCE(REGS_FP(regs)), sp = READ_ONCE(REGS_SP(regs));

    return is_fp ? fp : sp;
}

/* For a hit that ends no call. */
INLINE struct thread *pass_by(struct thread *thread, struct process *process,
                              union probe_cookie exit)
{
    charge(process, exit.function, process->costs.trap_ns);
    discount(thread, process->costs.trap_ns + exit.single_stepped * process->costs.step_ns);
    return NULL;
}

/* Pops the frame of the call that ends here, with its result. Returns NULL if none does. */
OWN_STACK struct thread *close_call(struct pt_regs *regs)
{
    union probe_cookie exit = {.value = bpf_get_attach_cookie(regs)};
    bool is_taken = condition_holds(regs, exit.condition);
    u64 now_ns = is_taken ? bpf_ktime_get_ns() : 0;
    u64 sp = frame_base(regs, exit.from_fp) + exit.frame_bytes;
    struct thread *thread = current_thread();
    struct process *process;
    struct frame *frame;

    if (is_taken && (!thread || !thread->depth) && join_init(exit.function, sp, REGS_LINK(regs)))
        thread = current_thread();
    process = thread ? process_of(thread) : NULL;
    if (!process || process->frozen)
        return NULL;
    if (exit.single_stepped)
        charge(process, exit.function, process->costs.step_ns);
    if (!is_taken || !ends_call(thread, process, exit, sp))
        return pass_by(thread, process, exit);
    frame = frame_at(thread, thread->depth - 1);
    if (exit.leaves && ends_in_caller(thread, process))
        return pass_by(thread, process, exit);
    /* Else samples must find the rest of its time, and it is taken to succeed. */
    if (exit.leaves) {
        process->has_unseen_exits = frame->untimed = true;
        if (has_outputs(frame)) {
            drop_frame(thread, process);
            return NULL;
        }
    }
    frame->end_ns = now_ns;
    pop_frame(thread, process, frame);
    discount(thread, exit.single_stepped * process->costs.step_ns);
    frame->args[RESULT_POSITION] = exit.leaves ? 0 : result_at(regs, exit.value, sp);
    return thread;
}

SEC("aside")
int on_exit_point(struct pt_regs *regs)
{
    struct thread *thread = close_call(regs);
    struct process *process = thread ? process_in(thread->slot) : NULL;
    struct frame *frame;
    u32 error;

    if (!process)
        return 0;
    frame = frame_in_hand(thread);
    error = measure_call(thread, process, frame);
    track_objects(process, frame, error);
    if (!frame->internal)
        account_on_own_stack(process, frame);
    if (checks_buffers(process))
        check_return(thread, process, frame, error);
    if (BASIC)
        own_up_to_unread(thread, process, frame);
    return 0;
}
