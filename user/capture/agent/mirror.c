#include "capture/agent/mirror.h"

#include <string.h>

#include "base/clock.h"
#include "base/saturating.h"
#include "capture/kernel/shares.h"
#include "capture/sample/sampling.h"
#include "capture/state/tables.h"
#include "parser/arch.h"

#define LONGEST_TICK_NS (10 * MILLISECOND_NS)

static u64 moment(const struct tracee *tracee, u64 ns)
{
    return ns ? CLAMP(ns, tracee->session->created_ns, clock__now_ns()) : 0;
}

static s32 peer(const struct tracee *tracee, s32 rank)
{
    return rank < PEER_ANY || (tracee->world.size > 0 && rank >= tracee->world.size) ? PEER_UNKNOWN
                                                                                     : rank;
}

/* A view that BPF has had for the process is of no use any more. */
static void disown_other_views(const struct tracee *tracee)
{
    const struct kernel *kernel = tracee->session->kernel;

    for (u32 i = 0; i < kernel->state->views_used; i++) {
        if (kernel->views[i].tracee_id == tracee->id && !kernel->views[i].is_mirror)
            kernel->views[i].tracee_id = kernel->views[i].function = 0;
    }
}

/* As BPF takes one, and perhaps at the same time. Returns its index plus 1, or 0. */
static u32 take_view(const struct kernel *kernel, u32 tracee_id)
{
    if (!shares__take(kernel, views_room, tracee_id))
        return 0;
    for (u32 i = 0; i < MAX_THREADS; i++) {
        if (!__sync_bool_compare_and_swap(&kernel->views[i].tid, 0, UINT32_MAX))
            continue;
        for (u32 used; (used = kernel->state->views_used) <= i;)
            __sync_bool_compare_and_swap(&kernel->state->views_used, used, i + 1);
        return i + 1;
    }
    shares__give_back(kernel, views_room, tracee_id);
    return 0;
}

static void show_repeat(const struct tracee *tracee, const struct agent_thread *thread, u64 sp,
                        struct thread_view *view)
{
    const struct repeat *repeat = agent_thread__open_repeat(thread);
    const struct call_rule *rule;
    s32 tag = thread->open_tag;

    view->function = repeat->function % MAX_FUNCTIONS;
    rule = &tracee->session->catalog.rules[view->function];
    view->peer = repeat->peer;
    view->dest = repeat->dest;
    view->may_work_long = repeat->may_work_long;
    view->tag = TAG_UNSET;
    if (rule->position[ROLE_SEND_TAG] || rule->position[ROLE_RECV_TAG])
        view->tag = tag == tracee->process->layout.any_tag ? TAG_WILDCARD : tag;
    view->place = repeat->place;
    view->region = repeat->region;
    view->comm = repeat->comm;
    view->start_ns = thread->reading_ns;
    view->sp = (sp & ~REPEAT_HAS_FRAME) - (arch.entry_rule.return_offset ? sizeof(u64) : 0);
    view->return_address = repeat->return_address;
    view->requests = view->request_count = 0;
    if (rule->position[ROLE_REQUESTS] || rule->position[ROLE_REQUEST]) {
        view->requests = thread->open_requests;
        view->request_count = thread->open_request_count;
    }
    view->request =
        rule->class == CLASS_WAIT && view->request_count <= 1 ? *thread->polled_requests : 0;
}

static void mirror_view(const struct tracee *tracee, const struct agent_thread *thread,
                        struct thread_view *mirror)
{
    struct thread_view view = thread->view;
    u64 sp = __atomic_load_n(&thread->open_sp, __ATOMIC_ACQUIRE);

    if (sp)
        show_repeat(tracee, thread, sp, &view);
    if (!view.tid || view.function >= FIRST_PAIR_FUNCTION ||
        !tracee->session->catalog.names[view.function])
        view.function = 0;
    view.tid = view.tid ?: UINT32_MAX;
    view.tracee_id = tracee->id;
    view.is_mirror = true;
    view.peer = peer(tracee, view.peer);
    view.dest = peer(tracee, view.dest);
    view.tag = MAX(view.tag, TAG_WILDCARD);
    view.start_ns = moment(tracee, view.start_ns ?: 1);
    view.inside_since_ns = moment(tracee, view.inside_since_ns);
    view.left_start_ns = mirror->left_start_ns;
    view.exit_ns = view.departures = view.waiting_for = 0;
    *mirror = view;
}

void mirror__refresh_views(struct tracee *tracee)
{
    const struct kernel *kernel = tracee->session->kernel;
    struct agent_link *link = tracee->agent;

    if (!tracee->by_agent || !link || tracee->left_ns)
        return;
    disown_other_views(tracee);
    for (u32 i = 0, count = agent_link__thread_count(link); i < count; i++) {
        if (i == link->view_count) {
            link->views[i] = take_view(kernel, tracee->id);
            if (!link->views[i])
                return;
            link->view_count++;
        }
        mirror_view(tracee, &link->segment->threads[i], &kernel->views[link->views[i] - 1]);
    }
}

void mirror__release(struct tracee *tracee)
{
    struct agent_link *link = tracee->agent;

    for (; link && link->view_count; link->view_count--) {
        struct thread_view *view =
            &tracee->session->kernel->views[link->views[link->view_count - 1] - 1];

        shares__give_back(tracee->session->kernel, views_room, tracee->id);
        *view = (struct thread_view){.tid = view->tid};
        __atomic_store_n(&view->tid, 0, __ATOMIC_RELEASE);
    }
}

#define COPY(member) memcpy(&mirror->member, &agent->member, sizeof(mirror->member))

static void copy_predefined(struct comm_state *mirror, const struct comm_state *agent)
{
    COPY(calls);
    COPY(time_ns);
    COPY(name);
}

void mirror__refresh_span(struct tracee *tracee)
{
    if (!tracee->by_agent || !tracee->agent || tracee->left_ns)
        return;

    struct process *mirror = tracee->process;
    const struct process *agent = &tracee->agent->segment->process;

    /* Epochs have been counted from the probes' start, which is as good. */
    mirror->start_ns = mirror->start_ns ?: moment(tracee, agent->start_ns);
    mirror->end_ns = moment(tracee, agent->end_ns);
    COPY(marks.paused);
}

static void mirror_process(struct tracee *tracee, const struct process *agent)
{
    struct process *mirror = tracee->process;

    mirror__refresh_span(tracee);
    COPY(began_init);
    COPY(saw_init);
    COPY(saw_finalize);
    COPY(world_open);
    COPY(sessions);
    COPY(mpi_ns);
    COPY(overlap_ns);
    COPY(threads_inside);
    COPY(busiest_worker_ns);
    COPY(outer_calls);
    COPY(busiest_thread_calls);
    COPY(hit_count);
    COPY(hits);
    COPY(shared_requests_live);
    COPY(shared_requests_unmatched);
    COPY(unseen_kinds);
    COPY(marks);
    COPY(trace);
    COPY(handles);
    COPY(breakdown.file_wait_ns);
    COPY(mpi_threads);
    COPY(peak_mpi_threads);
    mirror->peak_mpi_threads = MIN(mirror->peak_mpi_threads, MAX_AGENT_THREADS);
    mirror->marks.cut_ns = 0;
    for (int kind = 0; kind < LOSS_KIND_COUNT; kind++) {
        /* BPF goes on counting perf events. */
        if (kind != LOSS_COUNTERS && kind != LOSS_COUNTER_TABLE)
            COPY(losses[kind]);
    }
    copy_predefined(&mirror->breakdown.world, &agent->breakdown.world);
    copy_predefined(&mirror->breakdown.self, &agent->breakdown.self);
}

struct pending {
    struct tracee *tracee;
    u64 cost_ps;
};

static void add_pending(const struct repeat *repeat, u32 thread G_GNUC_UNUSED, void *data)
{
    struct pending *pending = data;

    repeat__add_to_process(repeat, pending->tracee->process);
    pending->cost_ps += repeat__cost_ps(repeat, pending->tracee->agent->segment->costs);
}

static bool take_estimate(const void *key_data, const void *value, void *data)
{
    const struct estimate_key *key = key_data;
    const struct estimated_time *time = value;
    struct tracee *tracee = data;

    if (!time->time_ns)
        return false;
    tracee->sampling = tracee->sampling ?: sampling__new(tracee);
    sampling__add_estimate(tracee->sampling, key->function, key->place, mirror__estimate(time));
    return false;
}

static void mirror_estimates(struct tracee *tracee)
{
    const struct rank_segment *segment = tracee->agent->segment;

    g_clear_pointer(&tracee->sampling, sampling__free);
    tables__sweep_agent(tracee, TABLE_estimates, take_estimate, tracee);
    if (!tracee->sampling)
        return;
    tracee->sampling->period_ns = MIN(segment->tick_ns, LONGEST_TICK_NS);
    tracee->sampling->by_thread = (struct sampled_threads){segment->estimated_overlap_ns,
                                                           segment->busiest_worker_estimate_ns};
}

static void own_up_to_failure(struct tracee *tracee, const struct agent_link *link)
{
    memcpy(tracee->coverage.was_off, link->has_hook, sizeof(tracee->coverage.was_off));
    tracee->coverage.all_were_off = true;
    record__add_note(
        tracee->job->record,
        "The agent could not take all calls of a rank, so its counts are lower bounds.");
}

void mirror__refresh(struct tracee *tracee)
{
    struct agent_link *link = tracee->agent;
    struct pending pending = {tracee, 0};

    if (link)
        link->is_mapped |= link->segment->state != AGENT_ABSENT;
    if (link && !tracee->left_ns)
        tracee->process->files.agent_cost_ns = MIN(link->segment->process.files.agent_cost_ns,
                                                   clock__now_ns() - tracee->session->created_ns);
    if (!tracee->by_agent || !link || tracee->left_ns)
        return;
    mirror_process(tracee, &link->segment->process);
    for (u32 i = 0; i < agent_link__thread_count(link); i++)
        tracee->process->shared_requests_live += link->segment->threads[i].shared_requests;
    pending.cost_ps = link->segment->cost_ps;
    agent_link__visit_repeats(link, add_pending, &pending);
    link->cost_ns = less(pending.cost_ps / 1000, link->earlier_cost_ns);
    tracee->process->costs.call_ns = pending.cost_ps / 1000 / MAX(tracee->process->hit_count, 1);
    if (tracee->exited)
        tracee->process->losses[LOSS_FUNCTIONS] += link->segment->moving_calls;
    mirror_estimates(tracee);
    mirror__refresh_views(tracee);
    if (link->segment->state == AGENT_FAILED)
        own_up_to_failure(tracee, link);
}
