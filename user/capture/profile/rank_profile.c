#include "capture/profile/rank_profile.h"

#include "base/clock.h"
#include "base/saturating.h"
#include "capture/profile/python_paths.h"

#define MAX_LIVE_THREADS 4096
#define MAX_TREE_NODES 8192
#define LONGEST_WAIT_FOR_LOOK_NS (250 * MILLISECOND_NS)
#define LONGEST_LEAD_NS (100 * MILLISECOND_NS)
#define KERNEL_MEMORY_NS (250 * MILLISECOND_NS)
#define REFRESH_PAUSE 200 /* times what a refresh of the mappings took */

static void free_thread(gpointer data)
{
    struct profiled_thread *thread = data;

    g_clear_pointer(&thread->clock, thread_clock__free);
    g_array_unref(thread->path);
    g_array_unref(thread->outside);
    g_array_unref(thread->in_kernel);
    g_free(thread);
}

struct rank_profile *rank_profile__new(struct tracee *tracee)
{
    struct rank_profile *profile = g_new0(struct rank_profile, 1);

    profile->tracee = tracee;
    profile->attributor = attributor__new(tracee);
    profile->tree = call_tree__new();
    profile->lanes = g_array_new(FALSE, TRUE, sizeof(struct lane));
    profile->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    profile->rivals = rivals__new(tracee->pid);
    profile->began_ns = clock__now_ns();
    profile->has_run = true;
    rank_profile__thread(profile, tracee->pid);
    return profile;
}

void rank_profile__free(struct rank_profile *profile)
{
    attributor__free(profile->attributor);
    call_tree__clear(&profile->tree);
    g_array_unref(profile->lanes);
    g_hash_table_unref(profile->threads);
    rivals__clear(&profile->rivals);
    g_free(profile);
}

struct profiled_thread *rank_profile__thread(struct rank_profile *profile, pid_t tid)
{
    struct profiled_thread *thread = g_hash_table_lookup(profile->threads, GINT_TO_POINTER(tid));

    if (thread || g_hash_table_size(profile->threads) == MAX_LIVE_THREADS)
        return thread;
    if (profile->lanes->len < MAX_LANES) {
        struct lane lane = {.tid = tid};
        struct task_status status;

        if (!procfs__task_status(profile->tracee->pid, tid, &status))
            g_strlcpy(lane.name, status.name, sizeof(lane.name));
        g_array_append_val(profile->lanes, lane);
    }
    thread = g_new0(struct profiled_thread, 1);
    thread->tid = tid;
    thread->cpu = G_MAXUINT32;
    thread->lane = profile->lanes->len - 1;
    thread->path = g_array_new(FALSE, FALSE, sizeof(struct step));
    thread->outside = g_array_new(FALSE, FALSE, sizeof(struct step));
    thread->in_kernel = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_hash_table_insert(profile->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

u64 rank_profile__measured_ns(const struct rank_profile *profile, u64 from_ns, u64 to_ns)
{
    const struct process *process = profile->tracee->process;
    u64 end_ns = process->end_ns ?: profile->tracee->left_ns ?: to_ns;

    if (!process->start_ns || process->marks.paused)
        return 0;
    return less(MIN(to_ns, end_ns), MAX(from_ns, process->start_ns));
}

bool rank_profile__measures(const struct rank_profile *profile, u64 time_ns)
{
    return rank_profile__measured_ns(profile, time_ns - 1, time_ns);
}

/* A rank tells of new code only if that may call MPI. */
static bool finds_new_code(struct rank_profile *profile)
{
    u64 began_ns = clock__now_ns();

    if (began_ns < profile->next_refresh_ns || profile->tracee->exited ||
        space__refresh(profile->tracee->space))
        return false;
    profile->next_refresh_ns =
        began_ns + MIN((clock__now_ns() - began_ns) * REFRESH_PAUSE, SECOND_NS);
    return true;
}

bool rank_profile__walk(struct rank_profile *profile, struct profiled_thread *thread,
                        const struct thread_snapshot *snapshot, enum activity activity)
{
    struct tracee *tracee = profile->tracee;
    enum path_outcome outcome =
        stack_path__find(thread->path, tracee, profile->attributor, snapshot, activity);

    if (outcome == PATH_MET_UNKNOWN_CODE && finds_new_code(profile))
        outcome = stack_path__find(thread->path, tracee, profile->attributor, snapshot, activity);
    thread->walked_ns = clock__now_ns();
    return outcome != PATH_IS_TRACING;
}

static void copy_path(GArray *to, const GArray *path)
{
    g_array_append_vals(g_array_set_size(to, 0), path->data, path->len);
}

/* By a running vote, so that a thread that mostly sleeps is not shown by its one sample awake. */
static void follow_usual_stack(struct profiled_thread *thread, const GArray *path, u64 time_ns)
{
    if (!path->len || (path->len == 1 && g_array_index(path, struct step, 0).kind == STEP_NONE) ||
        stack_path__activity(path) == ACTIVITY_MPI || stack_path__activity(path) == ACTIVITY_CORE)
        return;
    if (path->len != thread->outside->len ||
        memcmp(path->data, thread->outside->data, path->len * sizeof(struct step)) != 0) {
        if (time_ns < thread->outside_lead_ns) {
            thread->outside_lead_ns -= time_ns;
            return;
        }
        copy_path(thread->outside, path);
        thread->outside_lead_ns = 0;
    }
    thread->outside_lead_ns = MIN(thread->outside_lead_ns + time_ns, LONGEST_LEAD_NS);
    thread->outside_ns = clock__now_ns();
}

void rank_profile__add(struct rank_profile *profile, struct profiled_thread *thread,
                       const GArray *path, u64 time_ns, u64 deviation_ns)
{
    if (profile->tree.nodes->len > MAX_TREE_NODES)
        call_tree__prune(&profile->tree, MAX_TREE_NODES / 2, profile->tracee->space);

    struct call_node *node =
        call_tree__child(&profile->tree, NULL, (struct step){STEP_THREAD, .value = thread->lane});

    FOR_EACH_ELEMENT (struct step, step, path)
        node = call_tree__child(&profile->tree, node, *step);
    follow_usual_stack(thread, path, time_ns);
    node->time_ns += time_ns;
    node->variance += (double)deviation_ns * (double)deviation_ns;
}

/* A thread is preempted wherever it happens to run, so its next sample may stand for the place. */
static void place_waits(struct rank_profile *profile, struct profiled_thread *thread)
{
    enum activity activity = stack_path__activity(thread->path);
    u64 *waited_ns = &thread->unplaced_ns[activity == ACTIVITY_MPI];

    if (!*waited_ns)
        return;
    if (activity != ACTIVITY_MPI)
        stack_path__set_activity(thread->path, ACTIVITY_CORE);
    rank_profile__add(profile, thread, thread->path, *waited_ns, *waited_ns);
    *waited_ns = 0;
}

void rank_profile__note_kernel(struct profiled_thread *thread, struct system_call call)
{
    copy_path(thread->in_kernel, thread->path);
    thread->kernel_call = call;
    thread->in_kernel_ns = clock__now_ns();
}

void rank_profile__add_brief_sleeps(struct rank_profile *profile, struct profiled_thread *thread,
                                    u64 time_ns)
{
    bool is_known = clock__now_ns() < thread->in_kernel_ns + KERNEL_MEMORY_NS;
    GArray *path = is_known ? thread->in_kernel : g_array_set_size(thread->in_kernel, 0);

    if (stack_path__activity(path) != ACTIVITY_MPI)
        stack_path__set_activity(path, is_known ? causes__of_sleep(profile->tracee->pid,
                                                                   thread->tid, thread->kernel_call)
                                                : ACTIVITY_OTHER_WAIT);
    rank_profile__add(profile, thread, path, time_ns, time_ns);
}

void rank_profile__take_sample(struct rank_profile *profile, const struct clock_sample *sample,
                               u64 period_ns)
{
    struct tracee *tracee = profile->tracee;
    struct profiled_thread *thread = rank_profile__thread(profile, sample->tid);
    struct thread_snapshot snapshot = sample->thread;

    __atomic_fetch_add(&tracee->process->sample_count, 1, __ATOMIC_RELAXED);
    snapshot.goes_on_live = true;
    if (!thread)
        return;
    if (!rank_profile__measures(profile, sample->time_ns)) {
        /* MPI_Finalize is no part of the profile, but a verdict needs to see its callbacks. */
        if (tracee->process->end_ns && !tracee->process->saw_finalize && !thread->put_off_ns)
            rank_profile__walk(profile, thread, &snapshot, ACTIVITY_RUNNING);
        return;
    }
    thread->cpu = sample->cpu;
    thread->is_asleep = false;
    thread->sampled_ns += period_ns;
    if (!rank_profile__walk(profile, thread, &snapshot,
                            causes__is_file_io(tracee->pid, sample->call) ? ACTIVITY_FILE_COPY
                                                                          : ACTIVITY_RUNNING))
        return;
    if (tracee->python && sample->python)
        python_paths__use_sample(thread->path, tracee, sample->python);
    thread->awaits_look =
        tracee->python && !sample->python &&
        python_paths__use_late(thread->path, tracee, thread->tid, sample->time_ns);
    if (thread->awaits_look) {
        thread->put_off_since_ns = thread->put_off_ns ? thread->put_off_since_ns : sample->time_ns;
        thread->put_off_ns += period_ns;
    } else {
        if (sample->is_in_kernel)
            rank_profile__note_kernel(thread, sample->call);
        rank_profile__add(profile, thread, thread->path, period_ns, period_ns);
        place_waits(profile, thread);
    }
    profile->samples++;
    profile->longest_period_ns = MAX(profile->longest_period_ns, period_ns);
}

static void give_up_look(struct rank_profile *profile, struct profiled_thread *thread)
{
    if (!thread->put_off_ns)
        return;
    g_array_append_vals(g_array_set_size(thread->path, 0),
                        &(struct step){STEP_NONE, ACTIVITY_RUNNING, 0}, 1);
    thread->is_asleep = false;
    rank_profile__add(profile, thread, thread->path, thread->put_off_ns, thread->put_off_ns);
    thread->put_off_ns = 0;
}

void rank_profile__look_at_python(struct rank_profile *profile, struct profiled_thread *thread)
{
    if (!thread->put_off_ns)
        return;
    if (thread->awaits_look && python_paths__look(thread->path, profile->tracee, thread->tid)) {
        thread->is_asleep = false;
        rank_profile__add(profile, thread, thread->path, thread->put_off_ns, thread->put_off_ns);
        place_waits(profile, thread);
        thread->put_off_ns = 0;
    } else if (clock__now_ns() > thread->put_off_since_ns + LONGEST_WAIT_FOR_LOOK_NS) {
        give_up_look(profile, thread);
    }
}

void rank_profile__flush_waits(struct rank_profile *profile, struct profiled_thread *thread)
{
    static const enum activity activities[] = {ACTIVITY_CORE, ACTIVITY_MPI};

    give_up_look(profile, thread);
    for (size_t i = 0; i < G_N_ELEMENTS(activities); i++) {
        g_array_set_size(thread->path, 0);
        stack_path__set_activity(thread->path, activities[i]);
        if (thread->unplaced_ns[i])
            rank_profile__add(profile, thread, thread->path, thread->unplaced_ns[i], 0);
        thread->unplaced_ns[i] = 0;
    }
    thread->is_asleep = false;
}
