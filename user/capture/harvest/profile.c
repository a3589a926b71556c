/* From a rank's tree of addresses to the record's tree of source lines. */
#include <math.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/saturating.h"
#include "capture/harvest/parts.h"
#include "capture/profile/rank_profile.h"

/* So that 10,000 ranks are merged in seconds. */
#define NODES_PER_RANK 600
#define NODES_PER_FURTHER_THREAD 60
#define IDLE_SHARE 0.005 /* of its time, below which a thread that only waits is left out */
#define CHANCE_DEVIATIONS 3
#define ROUNDING_NS 1000 /* digits that mean nothing would fill the file */

/* What the samples of one lane add up to, and what is to be made of them. */
struct lane_sums {
    double running_ns, asleep_ns, asleep_variance, mpi_ns, file_ns, all_ns;
    double running_scale, sleep_scale;
    const char *name; /* NULL if it is left out */
};

static bool is_asleep(enum activity activity)
{
    return activity >= FIRST_OFF_CPU_ACTIVITY && activity != ACTIVITY_CORE;
}

static bool is_running(enum activity activity)
{
    return activity < FIRST_OFF_CPU_ACTIVITY && activity != ACTIVITY_MPI;
}

static u32 lane_number(const struct call_node *node)
{
    while (node->parent)
        node = node->parent;
    return node->step.value;
}

static void add_up_lanes(const struct call_tree *tree, struct lane_sums *sums)
{
    FOR_EACH (struct call_node, node, tree->nodes) {
        struct lane_sums *lane = &sums[lane_number(node)];
        enum activity activity = node->step.activity;
        double ns = (double)node->time_ns;

        lane->all_ns += ns;
        lane->running_ns += is_running(activity) ? ns : 0;
        lane->mpi_ns += activity == ACTIVITY_MPI ? ns : 0;
        lane->file_ns += activity == ACTIVITY_FILE_IO ? ns : 0;
        lane->asleep_ns += is_asleep(activity) ? ns : 0;
        lane->asleep_variance += is_asleep(activity) ? node->variance : 0;
    }
}

/*
 * The kernel's accounts give the time asleep far better than polls do. But on a virtual machine
 * they leave the host's share out, so they may move the estimate only within its interval.
 */
static double find_sleep_scale(const struct lane *lane, const struct lane_sums *sums)
{
    double polled_ns = (double)lane->polled_asleep_ns;
    double exact_ns =
        (double)lane->watched_ns - (double)lane->running_ns - (double)lane->runnable_ns;
    double error_ns = CHANCE_DEVIATIONS * sqrt(sums->asleep_variance);

    if (polled_ns == 0 || !lane->running_ns)
        return 1;
    return MAX(CLAMP(exact_ns, polled_ns - error_ns, polled_ns + error_ns), 0) / polled_ns;
}

/* A thread that shares its CPU gets that CPU's samples by chance. */
static double running_deviation_ns(const struct lane *lane, u64 period_ns)
{
    u64 off_ns = less(lane->watched_ns, lane->running_ns);

    return (double)period_ns +
           (lane->misses_kernel ? 0
                                : sqrt((double)MIN(lane->running_ns, off_ns) * (double)period_ns));
}

/* By how much the samples fall short of the kernel's account, for no known reason. */
static double missing_running_ns(const struct lane *lane)
{
    return (double)lane->running_ns - (double)lane->unsampled_ns - (double)lane->sampled_running_ns;
}

static double find_running_scale(const struct lane *lane, const struct lane_sums *sums,
                                 u64 period_ns)
{
    double chance_ns = CHANCE_DEVIATIONS * running_deviation_ns(lane, period_ns);
    double missing_ns = missing_running_ns(lane);

    if (!lane->sampled_running_ns || !lane->running_ns || missing_ns > chance_ns)
        return 1;
    /* A short-lived thread has samples from before its first poll too. */
    return MAX(1 + MAX(missing_ns, -chance_ns) /
                       MAX((double)lane->sampled_running_ns, sums->running_ns),
               0);
}

static const char *name_lane(const struct rank_profile *profile, u32 index, u32 number)
{
    const struct lane *lanes = (void *)profile->lanes->data;
    bool has_own_name = *lanes[index].name && strcmp(lanes[index].name, lanes[0].name) != 0;
    g_autofree char *name = has_own_name
                                ? g_strdup_printf("thread %u (%s)", number, lanes[index].name)
                                : g_strdup_printf("thread %u", number);

    return g_intern_string(index == 0               ? "main thread"
                           : index == MAX_LANES - 1 ? "further threads"
                                                    : name);
}

/* Returns how many are kept. */
static u32 choose_lanes(const struct rank_profile *profile, struct lane_sums *sums)
{
    u32 kept = 0;

    add_up_lanes(&profile->tree, sums);
    for (u32 i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = &g_array_index(profile->lanes, struct lane, i);
        double busy_ns =
            MAX(sums[i].running_ns, (double)lane->running_ns) + sums[i].mpi_ns + sums[i].file_ns;

        sums[i].running_scale = find_running_scale(lane, &sums[i], profile->longest_period_ns);
        sums[i].sleep_scale = find_sleep_scale(lane, &sums[i]);
        if (i == 0 || busy_ns > IDLE_SHARE * sums[i].all_ns)
            sums[i].name = name_lane(profile, i, kept++);
    }
    return kept;
}

static void add_remainder(struct call_tree *tree, struct call_node *root, enum activity activity,
                          double ns, double variance)
{
    if (ns < ROUNDING_NS)
        return;

    struct call_node *node = call_tree__child(tree, root, (struct step){.activity = activity});

    node->time_ns += (u64)ns;
    node->variance += variance;
}

/* Running time that has no samples: a clock was missing, full or blind to the kernel. */
static void add_unsampled(struct call_tree *tree, struct call_node *root, const struct lane *lane,
                          u64 period_ns)
{
    double deviation_ns = running_deviation_ns(lane, period_ns);

    add_remainder(tree, root, ACTIVITY_RUNNING, (double)lane->unsampled_ns, 0);
    if (missing_running_ns(lane) > CHANCE_DEVIATIONS * deviation_ns)
        add_remainder(tree, root, lane->misses_kernel ? ACTIVITY_KERNEL : ACTIVITY_RUNNING,
                      missing_running_ns(lane), deviation_ns * deviation_ns);
}

/* Leaves that in each node's number. */
static void count_levels_below(const struct call_tree *tree)
{
    FOR_EACH (struct call_node, node, tree->nodes)
        node->number = 0;
    for (guint i = tree->nodes->len; i-- > 0;) {
        const struct call_node *node = tree->nodes->pdata[i];

        if (node->parent)
            node->parent->number = MAX(node->parent->number, node->number + 1);
    }
}

static u32 depth_of(const struct call_node *node)
{
    u32 depth = 0;

    for (; node; node = node->parent)
        depth++;
    return depth;
}

/* Without a line, an address stays one, so that it can still be taken for its function. */
static struct call_node *add_lines(struct call_tree *lines, const struct call_node *node,
                                   struct tracee *tracee, GArray *frames)
{
    struct call_node *parent = node->parent ? node->parent->image : NULL;
    guint count = stack_path__describe(tracee, node->step, g_array_set_size(frames, 0));
    /* For its inlined frames. A record with a deeper tree would not open. */
    u32 room = PROFILE_MAX_DEPTH - depth_of(parent) - node->number;

    progress__step();
    if (!count || !g_array_index(frames, struct frame, count - 1).file)
        return call_tree__child(lines, parent, node->step);
    while (count-- > 0 && room-- > 0) {
        struct frame frame = g_array_index(frames, struct frame, count);

        frame.offset = 0;
        parent = call_tree__child(lines, parent, step__of_frame(&frame));
    }
    return parent;
}

static struct call_tree tree_of_lines(const struct rank_profile *profile,
                                      const struct lane_sums *sums)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct call_tree lines = call_tree__new();

    for (u32 i = 0; i < profile->lanes->len; i++) {
        if (sums[i].name)
            add_unsampled(
                &lines, call_tree__child(&lines, NULL, (struct step){STEP_THREAD, .value = i}),
                &g_array_index(profile->lanes, struct lane, i), profile->longest_period_ns);
    }
    count_levels_below(&profile->tree);
    FOR_EACH (struct call_node, node, profile->tree.nodes) {
        const struct lane_sums *lane = &sums[lane_number(node)];
        double scale = is_asleep(node->step.activity)    ? lane->sleep_scale
                       : is_running(node->step.activity) ? lane->running_scale
                                                         : 1;

        if (!lane->name)
            continue;
        node->image = add_lines(&lines, node, profile->tracee, frames);
        node->image->time_ns += (u64)((double)node->time_ns * scale);
        node->image->variance += node->variance;
    }
    return lines;
}

static const struct stack *place_of(struct tracee *tracee, struct step step,
                                    const struct lane_sums *sums)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));

    if (step.kind == STEP_THREAD)
        return stack__intern(&(struct frame){.function = sums[step.value].name}, 1);
    if (step.kind == STEP_MPI)
        return stack__intern(&(struct frame){.function = g_intern_string(
                                                 tracee->session->catalog.names[step.value])},
                             1);
    return stack_path__describe(tracee, step, frames) ? stack__intern((void *)frames->data, 1)
                                                      : NULL;
}

static u64 rounded(double ns)
{
    return (u64)(ns / ROUNDING_NS + 0.5) * ROUNDING_NS;
}

static void save_nodes(struct tracee *tracee, const struct call_tree *lines,
                       const struct lane_sums *sums, GArray *nodes)
{
    FOR_EACH (struct call_node, node, lines->nodes) {
        g_array_append_vals(
            nodes,
            &(struct profile_node){node->parent ? node->parent->number : 0,
                                   place_of(tracee, node->step, sums), node->step.activity,
                                   rounded((double)node->time_ns), rounded(sqrt(node->variance))},
            1);
        node->number = nodes->len;
    }
}

/* The monitor, and the tracer of Slurm's prolog, give the record to the job's user. */
static uid_t reader_of(const struct tracee *tracee)
{
    const struct capture_options *options = &tracee->session->options;

    return options->traces_node || options->owner.is_set ? tracee->identity.uid : geteuid();
}

void harvest__profile(const struct rank_builder *builder)
{
    struct tracee *tracee = builder->tracee;
    const struct rank_profile *profile = tracee->profile;
    struct profile *saved = &builder->rank->profile;

    if (!profile)
        return;

    g_autofree struct lane_sums *sums = g_new0(struct lane_sums, profile->lanes->len);
    u32 threads = choose_lanes(profile, sums);
    struct call_tree lines = tree_of_lines(profile, sums);

    call_tree__prune(
        &lines, MIN(NODES_PER_RANK + (threads - 1) * NODES_PER_FURTHER_THREAD, PROFILE_MAX_NODES),
        tracee->space);
    save_nodes(tracee, &lines, sums, saved->nodes);
    call_tree__clear(&lines);
    rivals__harvest(&profile->rivals, reader_of(tracee), saved->rivals);
    saved->samples = profile->samples;
    saved->period_ns = profile->longest_period_ns;
    saved->unavailable = profile->unavailable;
}
