#include "agent/recorder/model.h"

#include "agent/recorder/platform.h"
#include "agent/recorder/posted_requests.h"

#include "bpf/calls/call_end.h"
#include "bpf/calls/marker_operations.h"

#include "agent/recorder/buffer_notes.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

static bool is_own_code(u64 address)
{
    return address >= (u64)__ehdr_start && address < (u64)__etext;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* So that calls within it are known for such, and it is counted if it never returns. */
static void add_frame_of_repeat(struct recorder_thread *thread)
{
    struct agent_thread *shared = thread->shared;
    const struct repeat *repeat = agent_thread__open_repeat(shared);
    struct frame *frame = push_frame(&thread->model, rule_of(repeat->function));

    frame->cookie = (union probe_cookie){.function = repeat->function};
    frame->sp = shared->open_sp - CALL_PUSH_BYTES;
    frame->return_address = repeat->return_address;
    frame->place = repeat->place;
    frame->region = repeat->region;
    frame->request_count = takes_requests(frame); /* which it may then have completed unseen */
    frame->internal = false;
    frame->probe_ns = 0;
    frame->start_ns = shared->reading_ns;
    thread->model.depth++;
    shared->open_sp |= REPEAT_HAS_FRAME;
}

static void end_abandoned_repeat(struct recorder_thread *thread, struct process *process)
{
    struct thread_view *view = &thread->shared->view;

    thread->shared->open_sp = 0;
    leave_mpi(process, view, view->inside_since_ns, view->inside_since_ns);
}

static void close_abandoned_calls(struct recorder_thread *thread, struct process *process,
                                  const struct caller *caller)
{
    struct thread *model = &thread->model;

    if (!model->depth)
        add_frame_of_repeat(thread);
    /* They may be on a fiber's stack that is gone. */
    for (u32 level = 0; level < model->depth; level++) {
        if ((frame_at(model, level)->sp ^ caller->sp) >> SMALLEST_PAGE_SHIFT)
            memory__forget(frame_at(model, level)->sp);
    }
    model->stack_top[0] = caller->pc;
    clear_dead_frames(model, process, caller->sp - CALL_PUSH_BYTES, 0, 0);
    if (!model->depth)
        end_abandoned_repeat(thread, process);
}

static void enter_posted(struct process *process, const struct posted *posted,
                         const struct handle_state *state)
{
    struct handle_key key = posted__handle_key(posted, process->tracee_id);

    if (insert_handle(process, &key, state))
        process->shared_requests_live += key.kind == KEY_SHARED_REQUEST;
}

/* The model is about to look for this request. */
static void take_over_request(struct recorder_thread *thread, struct process *process, u64 request,
                              u64 variable)
{
    struct handle_key key = request_key(process, request, variable);
    u64 posted_key = posted__key(&process->layout, request, variable);
    struct handle_state state;
    struct posted posted;

    if (!request || request == process->layout.null_handle[HANDLE_REQUEST])
        return;
    if (posted__take(thread, posted_key, false, &posted, &state) ||
        (!is_in_any_slot(process, &key) &&
         posted__take(thread, posted_key, true, &posted, &state))) {
        state.owner = thread->model.view;
        enter_posted(process, &posted, &state);
    } else if (key.kind == KEY_SHARED_REQUEST && !is_in_any_slot(process, &key)) {
        /* The program has copied one of them, which the model must know of. */
        while (posted__take_shared(&posted, &state))
            enter_posted(process, &posted, &state);
    }
}

/* So that the model finds a new request's key taken, as it would without repeats. */
static void take_over_namesake(struct recorder_thread *thread, struct process *process,
                               u64 variable)
{
    struct handle_state state;
    struct posted posted;
    u64 request;

    if (!read_word(&request, process->layout.handle_bytes, variable) && request &&
        posted__take(thread, posted__key(&process->layout, request, variable), false, &posted,
                     &state))
        enter_posted(process, &posted, &state);
}

static void take_over_requests(struct recorder_thread *thread, struct process *process,
                               const struct frame *frame)
{
    for (u32 index = 0; recorder.has_posted && index < frame->request_count; index++)
        take_over_request(thread, process, copied_request(process, frame, index),
                          request_array(frame) + (u64)index * process->layout.handle_bytes);
}

struct frame *model__start(struct recorder_thread *thread, const struct wrapped_call *call,
                           const void *requests)
{
    struct process *process = &recorder.segment->process;
    struct thread *model = &thread->model;
    struct frame *frame;

    if (model->depth || thread->shared->open_sp)
        close_abandoned_calls(thread, process, &call->caller);
    process->hits[call->function % MAX_FUNCTIONS]++;
    process->hit_count++;
    if (model->depth >= MAX_NESTING) {
        process->losses[LOSS_NESTING]++;
        return NULL;
    }
    frame = push_frame(model, rule_of(call->function));
    frame->cookie = (union probe_cookie){.function = call->function, .fortran = call->is_fortran};
    frame->probe_ns = process->costs.inside_ns;
    frame->sp = call->caller.sp - CALL_PUSH_BYTES;
    frame->return_address = call->caller.pc;
    frame->caller = call->caller;
    frame->region = region_of_call(model, process, frame);
#pragma GCC unroll 16
    for (u32 position = 1; position <= MAX_ARGUMENTS; position++)
        frame->args[position] = call->args[position];
    model->caller_at = 0;
    /* One of the library's functions has ended with a jump to another. */
    frame->internal = is_own_code(call->caller.pc);
    if (!frame->internal)
        locate_call(model, process, frame, true);

    u8 array = frame->rule.position[ROLE_REQUESTS] | frame->rule.position[ROLE_REQUEST];

    if (requests && array)
        frame->args[array] = (u64)requests;
    examine_call(model, process, frame);
    frame->args[array] = array ? call->args[array] : 0;
    take_over_requests(thread, process, frame);
    if (checks_buffers(process))
        note_call(process, frame, NOTE_ENTRY, 0, DUTY_NOTE_ENTRY);
    return frame;
}

void model__open(struct recorder_thread *thread, struct frame *frame, u64 start_ns)
{
    frame->start_ns = thread->shared->send_clock_ns = start_ns;
    open_call(&thread->model, &recorder.segment->process, frame);
    if (recorder.segment->process.mpi_threads > 1 && !recorder.has_threads)
        recorder.has_threads = true;
}

static bool is_innermost(struct thread *model, struct process *process,
                         const struct wrapped_call *call)
{
    const struct frame *top = frame_at(model, model->depth - 1);
    u64 sp = call->caller.sp - CALL_PUSH_BYTES;

    if (model->depth && top->sp == sp && top->cookie.function == call->function)
        return true;
    return unwind_to_exit(model, process, (union probe_cookie){.function = call->function}.value,
                          sp);
}

void model__end(struct recorder_thread *thread, const struct wrapped_call *call, u64 result,
                u64 end_ns, struct call_outcome *outcome)
{
    struct process *process = &recorder.segment->process;
    struct thread *model = &thread->model;
    struct call_delta delta;
    struct frame *frame;
    u32 error;

    outcome->is_plain = false;
    if (!is_innermost(model, process, call))
        return;
    frame = frame_at(model, model->depth - 1);
    frame->end_ns = end_ns;
    pop_frame(model, process, frame);
    frame->args[RESULT_POSITION] = result;
    error = measure_call(model, process, frame);
    if (recorder.has_posted && !error && HAS(frame, ROLE_NEW_REQUEST))
        take_over_namesake(thread, process, ARG(frame, ROLE_NEW_REQUEST));
    track_objects(process, frame, error);
    if (checks_buffers(process))
        note_call(process, frame, NOTE_RETURN, error ? 0 : DUTY_HOLD_RETURN, DUTY_NOTE_RETURN);
    if (settings.leaks && frame->rule.action == ACTION_REQUEST_FREE &&
        !recorder.has_request_graves) {
        recorder.has_request_graves = true;
        state__forget_repeats();
    }
    if (outdates_repeats(&frame->rule) ||
        (frame->rule.action == ACTION_PCONTROL && settings.pcontrol == PCONTROL_MPILEAKS))
        state__forget_repeats();
    else if (!recorder.context || frame->rule.action == ACTION_PCONTROL)
        state__update_context();
    if (frame->internal)
        return;
    account_returned_call(process, frame, &delta);
    *outcome = (struct call_outcome){
        .frame = frame,
        .bytes_sent = delta.add.bytes_sent,
        .bytes_received = delta.add.bytes_received,
        .hidden_capacity_bytes = delta.add.hidden_capacity_bytes,
        .sent_message = delta.sent_message,
        .received_message = delta.received_message,
        .is_plain = !error && is_in_wall_time(process, frame) && !model->depth &&
                    !delta.add.unsized && frame->region == region_of(model, process),
    };
    if (HAS(frame, ROLE_NEW_REQUEST))
        outcome->request_flags =
            frame->traffic.flags | HANDLE_ACTIVE | (process->unlisted ? HANDLE_UNLISTED : 0);
}

u64 model__python_site(struct recorder_thread *thread, u64 return_address)
{
    const struct python_layout *layout = &recorder.segment->process.python;
    struct python_walk *walk = &thread->python;

    if (!begin_python_walk(layout, walk))
        return 0;
    step_python_walk(layout, walk);
    if (!walk->code_address || !identify_python_code(layout, walk))
        return 0;
    return hash_step(hash_step(walk->code.id, walk->instruction), return_address) | PLACE_IS_STACK;
}

bool model__is_innermost_in_python(struct recorder_thread *thread, u64 place)
{
    struct python_walk *walk = &thread->python;

    if (!model__python_site(thread, 0))
        return false;
    number_python_code(&recorder.segment->process, walk);
    return !walk->failed && place == python_place(walk->code.number, walk->instruction);
}

u32 model__python_places(u64 *places, u32 room)
{
    struct process *process = &recorder.segment->process;
    struct python_walk walk = {.thread_id = own_thread_id()};
    u32 count = 0;

    begin_python_walk(&process->python, &walk);
    for (u32 step = 0; step < 2 * room && count < room && walk.frame && !walk.failed; step++) {
        step_python_walk(&process->python, &walk);
        if (!walk.code_address || !identify_python_code(&process->python, &walk))
            continue;
        number_python_code(process, &walk);
        if (!walk.failed)
            places[count++] = python_place(walk.code.number, walk.instruction);
    }
    return count;
}

void model__prepare_waits(const struct handle_state *request)
{
    struct wait_key key = wait_key_of(&recorder.segment->process, request);

    if (settings.breakdown)
        find_or_add(&waits, &key);
}

void model__arrive(struct recorder_thread *thread, u32 function, u64 comm, u64 start_ns)
{
    struct frame *frame = &thread->collective;

    frame->cookie = (union probe_cookie){.function = function};
    frame->rule.position[ROLE_COMM] = 1;
    frame->args[1] = comm;
    frame->start_ns = start_ns;
    frame->sequence = frame->alone = 0;
    arrive_at_collective(&recorder.segment->process, frame);
}

void model__depart(struct recorder_thread *thread, u64 time_ns)
{
    struct frame *frame = &thread->collective;

    frame->end_ns = frame->start_ns + time_ns;
    if (frame->comm_id)
        leave_collective(&recorder.segment->process, frame);
}

void model__forget_calls(struct recorder_thread *thread)
{
    while (thread->model.depth > 1)
        drop_frame(&thread->model, &recorder.segment->process);
    thread->model.depth = 0;
}

void model__mark(struct recorder_thread *thread, u32 operation, const u64 *arguments)
{
    apply_marker(&thread->model, &recorder.segment->process, operation, arguments);
    state__update_context();
}

void model__retire(struct recorder_thread *thread)
{
    struct process *process = &recorder.segment->process;
    struct thread *model = &thread->model;

    if (thread->shared->open_sp && !model->depth)
        add_frame_of_repeat(thread);
    while (model->depth)
        drop_frame(model, process);
    end_abandoned_repeat(thread, process);
    drop_spills(model);
    close_regions(model, process);
    process->mpi_threads -= model->calls_mpi;
    if (!thread->is_first)
        raise_to(&process->busiest_worker_ns, view_of(model)->mpi_ns);
}

void model__close_regions(struct recorder_thread *thread)
{
    close_regions(&thread->model, &recorder.segment->process);
}
