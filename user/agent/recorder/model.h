/* The call model of bpf/, as the agent runs it. The recorder's lock must be held. */
#pragma once

#include "agent/recorder/state.h"

/* A call that has come to a wrapper. */
struct wrapped_call {
    u32 function;
    bool is_fortran;
    struct caller caller;
    u64 args[AGENT_CALL_ARGUMENTS + 1]; /* by position, from 1 */
};

/* What a call that returned has added to the tables, with touched_nodes. */
struct call_outcome {
    const struct frame *frame;
    u64 bytes_sent, bytes_received, hidden_capacity_bytes;
    u32 request_flags; /* of one that it has posted; else 0 */
    bool sent_message, received_message;
    bool is_plain; /* the program's own, outermost, successful and measured in full */
};

/*
 * Opens the call's frame; NULL if there is no room. If the call has been made already, requests
 * is a copy of those that it was given.
 */
struct frame *model__start(struct recorder_thread *thread, const struct wrapped_call *call,
                           const void *requests);
/* Sets the frame's start, which the caller takes as late as it can. */
void model__open(struct recorder_thread *thread, struct frame *frame, u64 start_ns);
void model__end(struct recorder_thread *thread, const struct wrapped_call *call, u64 result,
                u64 end_ns, struct call_outcome *outcome);
/* For a repeat of a blocking collective. */
void model__arrive(struct recorder_thread *thread, u32 function, u64 comm, u64 start_ns);
void model__depart(struct recorder_thread *thread, u64 time_ns);
/* After a repeat in which other calls were made. */
void model__forget_calls(struct recorder_thread *thread);

void model__mark(struct recorder_thread *thread, u32 operation, const u64 *arguments);
void model__retire(struct recorder_thread *thread);
void model__close_regions(struct recorder_thread *thread);
/* Leaves in touched_nodes where the waits for such requests go. */
void model__prepare_waits(const struct handle_state *request);

/* Whether the place is that of the thread's innermost Python frame. */
bool model__is_innermost_in_python(struct recorder_thread *thread, u64 place);
/* The places of the calling thread's Python frames, the innermost first. Returns how many. */
u32 model__python_places(u64 *places, u32 room);
/* A hash of that frame and the address, which is like no address; or 0. It needs no lock. */
u64 model__python_site(struct recorder_thread *thread, u64 return_address);
