#include "report/analysis/hotspots.h"

#include "base/log.h"
#include "report/analysis/threads.h"

/* What is known of a node of the rank that is being added. */
struct visit {
    struct tree_node *node; /* NULL if it is left out */
    bool has_children;
    struct sampled_part self, total, outside_mpi;
};

static struct hotspot *function_row(struct hotspots *hotspots, const struct frame *frame)
{
    struct hotspot *row = groups__get(
        hotspots->functions, (struct group_key){.names = {frame->function, frame->module}});

    row->frame.function = frame->function;
    row->frame.module = frame->module;
    row->frame.file = row->frame.file ?: frame->file;
    return row;
}

static struct hotspot *line_row(struct hotspots *hotspots, const struct frame *frame)
{
    struct group_key key = {{frame->function, frame->module, frame->file}, .variant = frame->line};

    if (!frame->file || !frame->line)
        return NULL;

    struct hotspot *row = groups__get(hotspots->lines, key);

    row->frame = *frame;
    return row;
}

static void assign_rows(struct hotspots *hotspots, struct tree_node *node)
{
    bool is_in_frame = node->kind == NODE_ACTIVITY && node->parent->kind == NODE_FRAME;
    const struct frame *frame = tree_node__frame(node->kind == NODE_FRAME ? node
                                                 : is_in_frame            ? node->parent
                                                                          : NULL);

    if (node->activity == ACTIVITY_MPI) {
        g_ptr_array_add(hotspots->mpi_calls, node);
        return;
    }
    if (node->activity >= FIRST_OFF_CPU_ACTIVITY) {
        g_ptr_array_add(hotspots->off_cpu, node);
        node->wait = wait_places__get(hotspots->wait_places, node);
    }
    if (node->kind == NODE_SMALL_CALLEES)
        return;
    node->function = function_row(hotspots, frame);
    node->line = line_row(hotspots, frame);
    node->starts_function = node->kind == NODE_FRAME;
    node->starts_line = node->starts_function && node->line;
    for (const struct tree_node *above = node; (above = tree_node__caller(above));) {
        node->starts_function &= above->function != node->function;
        node->starts_line &= above->line != node->line;
    }
}

static void add_to_row(struct hotspot *row, const struct rank *rank, const struct visit *visit,
                       bool starts_row)
{
    sampled_time__add(&row->self, rank, visit->self);
    if (visit->node->activity >= FIRST_OFF_CPU_ACTIVITY)
        sampled_time__add(&row->off_cpu, rank, visit->self);
    if (starts_row)
        sampled_time__add(&row->total, rank, visit->outside_mpi);
    else if (!tree_node__caller(visit->node) && visit->node->kind != NODE_FRAME)
        sampled_time__add(&row->total, rank, visit->self); /* time without a stack */
}

static void add_visit(struct hotspots *hotspots, const struct rank *rank, const struct visit *visit)
{
    struct tree_node *node = visit->node;

    node->self_ns += (double)visit->self.ns;
    node->self_variance += visit->self.variance;
    hotspots->all_ns += (double)visit->self.ns;
    sampled_time__add(&node->total, rank, visit->total);
    sampled_time__add(&hotspots->activities[node->activity], rank, visit->self);
    if (node->kind == NODE_SMALL_CALLEES)
        sampled_time__add(&hotspots->small_callees, rank, visit->self);
    if (node->wait)
        sampled_time__add(&node->wait->time, rank, visit->self);
    if (node->function)
        add_to_row(node->function, rank, visit, node->starts_function);
    if (node->line)
        add_to_row(node->line, rank, visit, node->starts_line);
}

/* Children follow their parents, so one pass backwards sums every subtree. */
static void sum_subtrees(const struct thread_time *thread, const struct profile_node *nodes,
                         struct visit *visits)
{
    for (guint i = thread->nodes->len; i-- > 0;) {
        u32 index = g_array_index(thread->nodes, u32, i);
        const struct profile_node *node = &nodes[index];
        struct visit *visit = &visits[index];

        if (node->time_ns && thread_time__counts(thread, node->activity))
            visit->self = sampled_part__of(node->time_ns, node->deviation_ns);
        sampled_part__add(&visit->total, visit->self);
        if (node->activity != ACTIVITY_MPI)
            sampled_part__add(&visit->outside_mpi, visit->self);
        if (!node->parent)
            continue;
        visits[node->parent - 1].has_children = true;
        sampled_part__add(&visits[node->parent - 1].total, visit->total);
        sampled_part__add(&visits[node->parent - 1].outside_mpi, visit->outside_mpi);
    }
}

static void add_thread(struct hotspots *hotspots, const struct rank *rank,
                       const struct thread_time *thread, struct visit *visits)
{
    const struct profile_node *nodes = (void *)rank->profile.nodes->data;

    sum_subtrees(thread, nodes, visits);
    FOR_EACH_ELEMENT (u32, index, thread->nodes) {
        struct visit *visit = &visits[*index];
        u32 parent = nodes[*index].parent;
        guint known = hotspots->tree.nodes->len;

        if (!visit->total.ns)
            continue;
        visit->node = merged_tree__get(&hotspots->tree, parent ? visits[parent - 1].node : NULL,
                                       &rank->profile, *index, visit->has_children);
        if (visit->node->index == known)
            assign_rows(hotspots, visit->node);
        add_visit(hotspots, rank, visit);
    }
}

static void add_rivals(struct hotspots *hotspots, const struct rank *rank)
{
    FOR_EACH_ELEMENT (struct rival, rival, rank->profile.rivals) {
        struct rival_summary *sum =
            groups__get(hotspots->rivals,
                        (struct group_key){{rival->name}, .variant = rival->is_kernel_thread});

        if (rival->time_ns >= sum->rival.time_ns)
            sum->rival = *rival;
        sum->ranks = sum->ranks ?: groups__new_array(hotspots->rivals, sizeof(struct rank_range));
        rank_ranges__add(sum->ranks, rank->rank);
        sampled_time__add(&sum->time, rank, sampled_part__of(rival->time_ns, rival->deviation_ns));
    }
}

static void add_gap(struct hotspots *hotspots, const struct rank *rank)
{
    struct profile_gap *gap =
        groups__get(hotspots->gaps, (struct group_key){.names = {rank->profile.unavailable}});

    gap->reason = rank->profile.unavailable;
    gap->ranks = gap->ranks ?: groups__new_array(hotspots->gaps, sizeof(struct rank_range));
    rank_ranges__add(gap->ranks, rank->rank);
}

static void add_rank(struct hotspots *hotspots, const struct rank *rank)
{
    const struct profile *profile = &rank->profile;

    if (profile->unavailable)
        add_gap(hotspots, rank);
    if (!profile->nodes->len)
        return;

    g_autoptr(GArray) threads = threads__of(profile);
    g_autofree struct visit *visits = g_new0(struct visit, profile->nodes->len);
    guint busy = 0;

    hotspots->ranks++;
    hotspots->samples = capped_sum(hotspots->samples, profile->samples);
    hotspots->period_ns = MAX(hotspots->period_ns, profile->period_ns);
    FOR_EACH_ELEMENT (struct thread_time, thread, threads) {
        busy += !thread->is_idle;
        add_thread(hotspots, rank, thread, visits);
    }
    hotspots->idle_threads += threads->len - busy;
    hotspots->most_busy_threads = MAX(hotspots->most_busy_threads, busy);
    add_rivals(hotspots, rank);
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const struct hotspot *a = *(void *const *)left, *b = *(void *const *)right;

    return (DESCENDING(a->self.ns.total, b->self.ns.total))
               ?: DESCENDING(a->total.ns.total, b->total.ns.total);
}

static int compare_leaves(gconstpointer left, gconstpointer right)
{
    const struct tree_node *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(a->total.ns.total, b->total.ns.total);
}

static int compare_waits(gconstpointer left, gconstpointer right)
{
    const struct wait_place *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(a->time.ns.total, b->time.ns.total);
}

static int compare_rivals(gconstpointer left, gconstpointer right)
{
    const struct rival_summary *a = *(void *const *)left, *b = *(void *const *)right;

    return DESCENDING(a->time.ns.total, b->time.ns.total);
}

/* Code that only leads to MPI has no time outside it, and so no row. */
static void finish_rows(GPtrArray *rows, u32 ranks)
{
    FOR_EACH (struct hotspot, row, rows) {
        sampled_time__finish(&row->self, ranks);
        sampled_time__finish(&row->off_cpu, ranks);
        sampled_time__finish(&row->total, ranks);
    }
    g_ptr_array_sort(rows, compare_rows);
    while (rows->len && !((struct hotspot *)rows->pdata[rows->len - 1])->total.ns.max)
        g_ptr_array_remove_index(rows, rows->len - 1);
}

static void finish(struct hotspots *hotspots)
{
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        sampled_time__finish(&hotspots->activities[activity], hotspots->ranks);
    sampled_time__finish(&hotspots->small_callees, hotspots->ranks);
    FOR_EACH (struct tree_node, node, hotspots->tree.nodes) {
        sampled_time__finish(&node->total, hotspots->ranks);
        node->function = node->line = NULL;
    }
    FOR_EACH (struct rival_summary, rival, groups__items(hotspots->rivals))
        sampled_time__finish(&rival->time, hotspots->ranks);
    FOR_EACH (struct wait_place, wait, groups__items(hotspots->wait_places))
        sampled_time__finish(&wait->time, hotspots->ranks);
    g_ptr_array_sort(groups__items(hotspots->wait_places), compare_waits);
    finish_rows(groups__items(hotspots->functions), hotspots->ranks);
    finish_rows(groups__items(hotspots->lines), hotspots->ranks);
    g_ptr_array_sort(hotspots->off_cpu, compare_leaves);
    g_ptr_array_sort(hotspots->mpi_calls, compare_leaves);
    g_ptr_array_sort(groups__items(hotspots->rivals), compare_rivals);
}

struct hotspots *hotspots__new(const GPtrArray *ranks)
{
    struct hotspots *hotspots = g_new(struct hotspots, 1);

    *hotspots = (struct hotspots){
        .functions = groups__new(sizeof(struct hotspot)),
        .lines = groups__new(sizeof(struct hotspot)),
        .off_cpu = g_ptr_array_new(),
        .mpi_calls = g_ptr_array_new(),
        .wait_places = groups__new(sizeof(struct wait_place)),
        .rivals = groups__new(sizeof(struct rival_summary)),
        .gaps = groups__new(sizeof(struct profile_gap)),
    };
    merged_tree__init(&hotspots->tree);
    FOR_EACH (const struct rank, rank, ranks)
        add_rank(hotspots, rank);
    finish(hotspots);
    return hotspots;
}

struct hotspots *hotspots__of_rank(const struct rank *rank)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();

    g_ptr_array_add(ranks, (gpointer)rank);
    return hotspots__new(ranks);
}

void hotspots__free(struct hotspots *hotspots)
{
    merged_tree__clear(&hotspots->tree);
    groups__free(hotspots->functions);
    groups__free(hotspots->lines);
    g_ptr_array_unref(hotspots->off_cpu);
    g_ptr_array_unref(hotspots->mpi_calls);
    groups__free(hotspots->wait_places);
    groups__free(hotspots->rivals);
    groups__free(hotspots->gaps);
    g_free(hotspots);
}

double hotspots__error_ns(const struct hotspots *hotspots, double variance)
{
    return profile__error_ns(variance, hotspots->period_ns);
}

guint hotspots__count_sampled(const struct record *record)
{
    guint sampled = 0;

    FOR_EACH (const struct rank, rank, record->ranks)
        sampled += rank->profile.nodes->len > 0;
    return sampled;
}

bool hotspots__check(const struct record *record, GError **error)
{
    const char *reason = NULL;
    guint sampled = hotspots__count_sampled(record);

    if (record->window.is_set)
        return fail(error, "stack samples are not kept over time; leave out --from and --to");
    FOR_EACH (const struct rank, rank, record->ranks)
        reason = reason ?: rank->profile.unavailable;
    if (!sampled)
        return fail(error, "the record has no stack samples: %s", reason ?: "trace the job again");
    if (reason || sampled < record->ranks->len)
        log__warning("some of the time has no stack samples; the text report says which");
    return true;
}

bool hotspots__reaches(const struct hotspots *hotspots, const struct sampled_time *time,
                       double share)
{
    return (double)time->ns.max * hotspots->ranks > share * hotspots->all_ns;
}
