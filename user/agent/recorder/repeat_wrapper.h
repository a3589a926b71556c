/*
 * The body of each generated wrapper. Its rule is a constant, so all that is left of a call that
 * repeats is a comparison of its arguments, and a count.
 */
#pragma once

#include "agent/recorder/outcome.h"
#include "agent/recorder/wrappers.h"

#define LIKELY(condition) __builtin_expect(!!(condition), true)

typedef u32 __attribute__((may_alias)) any_u32;

ALWAYS_INLINE void fill_call(struct wrapped_call *call, u32 function, const struct call_rule *rule,
                             const u64 *args, const struct caller *caller)
{
    call->function = function;
    call->is_fortran = false;
    call->caller = *caller;
#pragma GCC unroll 16
    for (u32 position = 1; position <= AGENT_CALL_ARGUMENTS; position++)
        call->args[position] = position <= rule->argument_count ? args[position] : 0;
}

/* Keeps the requests of a poll, which it overwrites if it succeeds. Returns false if it cannot. */
ALWAYS_INLINE bool keep_requests(struct agent_thread *shared, const struct call_rule *rule,
                                 const u64 *args, const struct mpi_layout *layout)
{
    u8 array = rule->position[ROLE_REQUESTS] | rule->position[ROLE_REQUEST];
    u32 count = rule->position[ROLE_REQUESTS] ? (u32)ARGUMENT(ROLE_REQUEST_COUNT) : 1;
    u64 bytes = (u64)count * layout->handle_bytes;

    if (rule->position[ROLE_REQUEST_VALUE])
        shared->polled_requests[0] = ARGUMENT(ROLE_REQUEST_VALUE);
    if (!array)
        return true;
    if (bytes > POLLED_REQUEST_BYTES || !memory__is_readable(args[array], bytes))
        return false;
    for (u64 i = 0; i < bytes / sizeof(u32); i++)
        ((any_u32 *)shared->polled_requests)[i] = ((const any_u32 *)args[array])[i];
    shared->open_requests = args[array];
    shared->open_request_count = count;
    return true;
}

ALWAYS_INLINE struct repeat *find_repeat(struct recorder_thread *thread, u32 function,
                                         const struct call_rule *rule, const u64 *args,
                                         const struct caller *caller)
{
    struct agent_thread *shared = thread->shared;
    struct repeat_key key = repeats__key(thread, function, rule, args, caller);
    u32 index = key.first_way;

    if (thread->model.depth | shared->open_sp)
        return NULL;
    while (!LIKELY(repeat__has_key(&shared->repeats[index], &key))) {
        if (++index == key.first_way + REPEAT_WAYS)
            return NULL;
    }
    shared->open_repeat = index;
    return &shared->repeats[index];
}

/* Replaces an ignored status. Returns false if there is no room for that. */
ALWAYS_INLINE bool supply_status(struct recorder_thread *thread, const struct call_rule *rule,
                                 u64 *args, const struct mpi_layout *layout,
                                 struct status_room *room)
{
    if (outcome__is_ignored(rule, args, layout, ROLE_STATUS))
        ARGUMENT(ROLE_STATUS) = (u64)room;
    if (!outcome__is_ignored(rule, args, layout, ROLE_STATUSES))
        return true;

    void *many = wrappers__many_statuses(thread, (s32)ARGUMENT(ROLE_REQUEST_COUNT));

    ARGUMENT(ROLE_STATUSES) = many ? (u64)many : layout->status_ignore;
    return many;
}

/* call_real passes the arguments on to the hook's function. */
ALWAYS_INLINE u64 wrap(u32 function, const struct call_rule *rule,
                       const struct installed_hook *hook, u64 *args, struct caller caller,
                       int (*call_real)(const u64 *args))
{
    struct recorder_thread *thread = this_thread;
    const struct mpi_layout *layout = &recorder.layout;
    struct repeat *repeat =
        LIKELY(recorder.context && thread) ? find_repeat(thread, function, rule, args, &caller) : 0;
    struct wrapped_call call;
    struct status_room room;
    struct status_view status;

    if (!LIKELY(repeat && keep_requests(thread->shared, rule, args, layout) &&
                supply_status(thread, rule, args, layout, &room))) {
        fill_call(&call, function, rule, args, &caller);
        return wrappers__call(hook, &call, true);
    }

    struct agent_thread *shared = thread->shared;
    bool has_ticked = *clocks.tick != shared->tick;
    bool is_clocked = has_ticked || repeat->batch.calls >= repeat->first_clocked;
    u64 cycles = 0;

    if (!LIKELY(!has_ticked))
        repeats__note_tick(shared);
    if (rule->position[ROLE_RECV_TAG] || rule->position[ROLE_SEND_TAG])
        shared->open_tag =
            (s32)args[rule->position[ROLE_RECV_TAG] ?: rule->position[ROLE_SEND_TAG]];
    __atomic_store_n(&shared->open_sp, caller.sp, __ATOMIC_RELEASE);
    if (is_clocked)
        cycles = arch__cycles();

    u32 result = call_real(args);

    if (is_clocked)
        cycles = arch__cycles() - cycles;

    bool is_alike =
        LIKELY(!result && outcome__can_repeat(rule, args, layout, &status)) &&
        (outcome__is_poll(rule) || !rule->position[ROLE_STATUS] ||
         (status.bytes == repeat->status_bytes && status.source == repeat->status_source));

    if (!LIKELY(is_alike && shared->open_sp == caller.sp && this_thread == thread &&
                (is_clocked || *clocks.tick == shared->tick))) {
        fill_call(&call, function, rule, args, &caller);
        wrappers__end_repeat(
            thread, &call,
            &(struct ended_repeat){repeat, result, (s64)cycles, is_clocked, is_alike});
        return result;
    }
    shared->open_sp = 0;
    if (!is_clocked) {
        repeat->batch.calls++;
        return result;
    }
    batch__add_time(&repeat->batch, repeats__note_clocked(repeat, (s64)cycles));
    if (++repeat->batch.calls >= repeat->length)
        wrappers__add_up(repeat);
    return result;
}

/* Must stand in the wrapper itself. The frame record starts with the caller's frame pointer. */
#define THIS_CALLER                                                                                \
    ((struct caller){(u64)__builtin_return_address(0), (u64)__builtin_dwarf_cfa(),                 \
                     *(const u64 *)__builtin_frame_address(0)})
