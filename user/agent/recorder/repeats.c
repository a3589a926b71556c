/*
 * Each call of a batch is clocked while the thread has credit for that. Otherwise only the last is.
 *
 * A tick of the coarse clock that falls in another call stands for a tick's time. In a quick loop
 * that would be a poor sample, so the last call stands for the short ones, and a tick counts only
 * if the thread's last reading is long ago. In a slower loop that says nothing of the call's
 * length.
 */
#include "agent/recorder/repeats.h"

#include "agent/recorder/maps.h"

#define FIRST_BATCH 16 /* all clocked, so that calls which seldom repeat always are */
#define CLOCKED_BATCH 250
#define SHORTEST_SAMPLED_BATCH 128
#define SAMPLED_BATCH_SPREAD 256
#define ALLOWANCE_PS 5000000000ULL
#define MAX_BINDING_FRAME_BYTES 512
#define EVICTIONS_PER_TRY 17
#define NEIGHBOURS_SEEN 64
#define PYTHON_COST_READINGS 2

void repeats__note_tick(struct agent_thread *shared)
{
    shared->tick = clocks__tick();
    shared->reading_ns = clocks__now_ns();
    shared->reading_cycles = arch__cycles();
}

/* The call began within a tick after the last reading, and in a hot loop just after it. */
u64 repeats__note_long(struct agent_thread *shared, struct repeat *repeat)
{
    struct batch *batch = &repeat->batch;
    u64 before_ns = shared->reading_ns, most_ns;

    repeats__note_tick(shared);
    most_ns = shared->reading_ns - before_ns;
    if (most_ns < LONG_CALL_NS && !repeat->by_ticks)
        return 0;
    batch->long_calls.variance += variance_of(clocks.tick_ns);
    if (most_ns <= 2ULL * clocks.tick_ns) {
        most_ns = most_ns > clocks.tick_ns ? most_ns : clocks.tick_ns;
        batch->long_calls.time_ns += most_ns;
        return most_ns;
    }
    batch->clocked++;
    batch__add_time(batch, most_ns);
    return most_ns;
}

/* How many other threads are in repeats now; or -1 if one is in a call that is timed in full. */
static int count_neighbours(const struct rank_segment *segment, const struct agent_thread *own)
{
    u32 used = segment->threads_used, first = own - segment->threads;
    int count = 0;

    for (u32 i = 1; i < used && i <= NEIGHBOURS_SEEN; i++) {
        const struct agent_thread *other = &segment->threads[(first + i) % used];

        if (other->view.inside_since_ns)
            return -1;
        count += other->open_sp != 0;
    }
    return count;
}

/* For the overlap of its estimate, the moment at which a batch ends stands for all of it. */
static void add_to_threads(struct recorder_thread *thread, const struct repeat *repeat)
{
    struct rank_segment *segment = recorder.segment;
    struct agent_thread *shared = thread->shared;
    u64 estimated_ns = repeat__estimate(repeat).time_ns;
    int others =
        estimated_ns && segment->process.mpi_threads > 1 ? count_neighbours(segment, shared) : 0;

    shared->view.calls += repeat__count(repeat);
    shared->view.mpi_ns += repeat->batch.time_ns;
    shared->estimated_ns += estimated_ns;
    if (segment->process.busiest_thread_calls < shared->view.calls)
        segment->process.busiest_thread_calls = shared->view.calls;
    if (!thread->is_first && segment->busiest_worker_estimate_ns < shared->estimated_ns)
        segment->busiest_worker_estimate_ns = shared->estimated_ns;
    if (!others)
        return;
    segment->estimated_overlap_ns += estimated_ns - (others < 0 ? 0 : estimated_ns / (others + 1));
}

#define ADD_TO_TABLE(name)                                                                         \
    if (maps__value(TABLE_##name, done.nodes.name))                                                \
        repeat__add(&done, TABLE_##name, maps__value(TABLE_##name, done.nodes.name));

/* The batch is cleared first: the tracer reads the tables first, so it never has it twice. */
static void move_batch(struct recorder_thread *thread, struct repeat *repeat)
{
    struct rank_segment *segment = recorder.segment;

    if (!repeat__has_pending(repeat))
        return;

    struct repeat done = *repeat;

    segment->moving_calls = done.batch.calls;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    repeat->batch = (struct batch){0};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    REPEAT_TABLES(ADD_TO_TABLE)
    repeat__add_to_process(&done, &segment->process);
    __atomic_store_n(&segment->moving_calls, 0, __ATOMIC_RELEASE);
    add_to_threads(thread, &done);
    segment->cost_ps += repeat__cost_ps(&done, segment->costs);
    thread->spent_ps += (u64)done.batch.clocked * segment->costs.clocking_ps;
}

static bool has_credit(struct recorder_thread *thread, u64 now_ns)
{
    u64 earned_ps = (now_ns - thread->credited_ns) / 1000 * recorder.segment->orders.timing_ppm;

    thread->credited_ns = now_ns;
    thread->spent_ps = earned_ps < thread->spent_ps ? thread->spent_ps - earned_ps : 0;
    return thread->spent_ps < ALLOWANCE_PS || recorder.segment->orders.is_exact;
}

void repeats__add_up(struct recorder_thread *thread, struct repeat *repeat)
{
    move_batch(thread, repeat);
    repeats__note_tick(thread->shared);
    repeat->by_ticks = thread->shared->reading_ns > repeat->began_ns + LONG_CALL_NS / 2;
    repeat->began_ns = thread->shared->reading_ns;
    clocks__calibrate(thread->shared->reading_ns);
    if (has_credit(thread, thread->shared->reading_ns)) {
        repeat->first_clocked = 0;
        repeat->length = CLOCKED_BATCH;
        return;
    }
    thread->random = thread->random * 6364136223846793005ULL + 1442695040888963407ULL;
    repeat->first_clocked = SHORTEST_SAMPLED_BATCH + (thread->random >> 40) % SAMPLED_BATCH_SPREAD;
    repeat->length = repeat->first_clocked + 1;
}

/* Returns false if the site cannot be found again without a walk. */
static bool remember_binding(struct recorder_thread *thread, const struct wrapped_call *call,
                             const struct frame *frame)
{
    struct binding *binding = &thread->bindings[call->function % BINDING_SLOTS];
    u64 offset = thread->model.caller_at - call->caller.sp;

    if (frame->place & PLACE_IS_STACK)
        return false;
    if (is_python_place(frame->place)) {
        if (thread->model.caller_at || !model__is_innermost_in_python(thread, frame->place))
            return false;
        *binding = (struct binding){call->caller.pc, SITE_IN_PYTHON};
        return true;
    }
    /* The next call from there may have a place in Python. */
    if (is_in_python_span(&recorder.segment->process.python, without_code_tag(frame->place)))
        return false;
    if (!thread->model.caller_at)
        return without_code_tag(frame->place) == call->caller.pc;
    if (!offset || offset > MAX_BINDING_FRAME_BYTES)
        return false;
    *binding = (struct binding){call->caller.pc, offset};
    return true;
}

/* NULL if they are all needed. */
static struct repeat *choose_way(struct recorder_thread *thread, const struct repeat_key *key)
{
    struct repeat *ways = &thread->shared->repeats[key->first_way], *chosen = NULL;

    for (u32 way = 0; way < REPEAT_WAYS && !chosen; way++)
        chosen = repeat__has_key(&ways[way], key) ? &ways[way] : NULL;
    for (u32 way = 0; way < REPEAT_WAYS && !chosen; way++)
        chosen = ways[way].context ? NULL : &ways[way];
    chosen = chosen ?: &ways[thread->next_victim++ % REPEAT_WAYS];
    /* Where calls seldom repeat, remembering each would only add to their cost. */
    if (chosen->context && !chosen->batch.calls && chosen->length == FIRST_BATCH &&
        thread->unused_evictions++ % EVICTIONS_PER_TRY)
        return NULL;
    return __atomic_load_n(&chosen->outstanding, __ATOMIC_ACQUIRE) ? NULL : chosen;
}

/* A wildcard's wait depends on who answers, and a grave must be cleared by the request's post. */
static bool can_follow_request(const struct call_outcome *outcome)
{
    if (!outcome->request_flags)
        return !outcome->hidden_capacity_bytes;
    return outcome->frame->peer != PEER_ANY && !recorder.has_request_graves &&
           !recorder.segment->process.trust_requests_after_ns;
}

/* Too short to be measured in a job, so it goes by what bench_agent.py finds, in clock readings. */
static u32 cost_ps(const struct call_rule *rule)
{
    u32 thousandths = 300;

    if (rule->class == CLASS_COLLECTIVE)
        thousandths = 1500;
    else if (rule->position[ROLE_NEW_REQUEST] ||
             (rule->class == CLASS_WAIT && !rule->position[ROLE_FLAG] &&
              !rule->position[ROLE_OUTCOUNT]))
        thousandths = 900;
    return thousandths * clocks.reading_ns;
}

/* The least of a few, as the thread may lose its CPU in any one. */
static u32 python_site_ps(struct recorder_thread *thread)
{
    u64 least_ns = LONG_CALL_NS;

    for (int i = 0; i < PYTHON_COST_READINGS; i++) {
        u64 began_cycles = arch__cycles(), took_ns;

        model__python_site(thread, 0);
        took_ns = clocks__cycles_to_ns(arch__cycles() - began_cycles);
        least_ns = took_ns < least_ns ? took_ns : least_ns;
    }
    return least_ns * 1000;
}

#define TAKE_NODE(name) repeat->nodes.name = touched_nodes[TABLE_##name];

void repeats__remember(struct recorder_thread *thread, const struct wrapped_call *call,
                       const struct call_outcome *outcome, s32 status_source)
{
    static const enum table_id estimates = TABLE_estimates, comm_uses = TABLE_comm_uses;
    const struct frame *frame = outcome->frame;
    u32 tracee_id = thread->model.tracee_id;
    u64 bytes_sent =
        outcome->bytes_sent / repeats__elements(&frame->rule, call->args, ROLE_SEND_COUNT);
    u64 capacity_bytes = (frame->traffic.flags & HANDLE_RECEIVES ? frame->traffic.received : 0) /
                         repeats__elements(&frame->rule, call->args, ROLE_RECV_COUNT);

    /* With another count, so large an element could overflow. */
    if (recorder_settings.stack_depth > 1 || (bytes_sent | capacity_bytes) >> 31 ||
        !can_follow_request(outcome) || !remember_binding(thread, call, frame))
        return;

    struct repeat_key key =
        repeats__key(thread, call->function, &frame->rule, call->args, &call->caller);
    struct repeat *repeat = choose_way(thread, &key);

    if (!repeat || !key.site)
        return;
    find_or_add(&estimates,
                &(struct estimate_key){tracee_id, call->function, frame->place, frame->region});
    if (recorder_settings.breakdown && frame->comm_id)
        find_or_add(&comm_uses, &(struct comm_key){tracee_id, 0, frame->comm_id});
    /* A wait's own repeat adds to none; those of its requests do. */
    if (frame->rule.class == CLASS_WAIT)
        touched_nodes[TABLE_waits] = touched_nodes[TABLE_received_routes] = 0;
    if (outcome->request_flags)
        model__prepare_waits(&(struct handle_state){.place = frame->place,
                                                    .comm_id = frame->comm_id,
                                                    .peer = frame->peer,
                                                    .function = call->function,
                                                    .flags = outcome->request_flags});
    if (maps_were_full)
        return;
    move_batch(thread, repeat);
    recorder.has_posted |= outcome->request_flags != 0;
    repeat->context = key.context;
    repeat->site = key.site;
    repeat->site_offset = thread->model.caller_at ? thread->model.caller_at - call->caller.sp : 0;
    repeat->index = repeat - thread->shared->repeats;
    for (u32 i = 0; i < key.count; i++)
        repeat->key[i] = key.words[i];
    repeat->status_source = status_source;
    repeat->first_clocked = 0;
    repeat->length = FIRST_BATCH;
    recorder.segment->costs.clocking_ps = clocks__cycles_to_ns(2000ULL * clocks.reading_cycles);
    repeat->cost_ps = cost_ps(&frame->rule);
    if (is_python_place(frame->place)) {
        repeat->site_offset = SITE_IN_PYTHON;
        repeat->cost_ps += python_site_ps(thread);
    }
    repeat->bytes_sent = bytes_sent;
    repeat->capacity_bytes = capacity_bytes;
    repeat->bytes_received = repeat->capacity_bytes ? 0 : outcome->bytes_received;
    repeat->request_flags = outcome->request_flags;
    repeat->comm_id = frame->comm_id;
    repeat->sends_message = outcome->sent_message;
    repeat->received_bucket = outcome->received_message && !capacity_bytes
                                  ? 1 + histogram_bucket(outcome->bytes_received)
                                  : 0;
    REPEAT_TABLES(TAKE_NODE)
    if (!frame->region)
        repeat->nodes.region_calls = 0;
    repeat->function = call->function;
    repeat->peer = frame->peer;
    repeat->dest = thread->shared->view.dest;
    repeat->may_work_long = thread->shared->view.may_work_long;
    repeat->place = frame->place;
    repeat->region = frame->region;
    repeat->comm = thread->shared->view.comm;
    repeat->return_address = call->caller.pc;
}
