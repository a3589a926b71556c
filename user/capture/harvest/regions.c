/* Builds each rank's tree of regions, and its tags. The kernel's sums leave out inner regions. */
#include "capture/harvest/regions.h"

#include <string.h>

#include "base/saturating.h"
#include "capture/agent/mirror.h"
#include "capture/state/tables.h"
#include "mpi/calls.h"
#include "record/schema.h"

struct node {
    struct node *parent;
    GPtrArray *children;
    struct region region;
    u64 first_ns;
    guint position; /* in the rank's regions */
};

/* One rank's. */
struct region_tree {
    struct rank_builder *builder;
    GHashTable *labels; /* id to struct label */
    GHashTable *nodes;  /* id to struct node; names that differ only in padding share one */
    GPtrArray *owned;
    struct node root;
};

static const char *name_of(const struct label *label)
{
    g_autofree char *name =
        g_utf8_make_valid(label->name, (gssize)strnlen(label->name, MAX_LABEL_BYTES));

    return g_intern_string(g_strchomp(name));
}

static u64 since_start(const struct rank_builder *builder, u64 time_ns)
{
    u64 start_ns = builder->tracee->process->start_ns;

    return start_ns && time_ns > start_ns ? time_ns - start_ns : 0;
}

static void add_tag(struct rank_builder *builder, const struct label *label)
{
    GArray *tags = builder->rank->tags;
    struct tag added = {name_of(label), label->entries, since_start(builder, label->first_ns),
                        since_start(builder, label->last_ns),
                        builder->tracee->process->marks.cut_ns != 0};

    for (guint i = 0; i < tags->len; i++) {
        struct tag *tag = &g_array_index(tags, struct tag, i);

        if (tag->name == added.name) {
            tag->count += added.count;
            tag->first_ns = MIN(tag->first_ns, added.first_ns);
            tag->last_ns = MAX(tag->last_ns, added.last_ns);
            return;
        }
    }
    g_array_append_val(tags, added);
}

static bool take_label(const void *key_data, const void *value, void *harvest)
{
    const struct label_key *key = key_data;
    const struct label *label = value;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);

    if (!builder || !label->entries)
        return false;
    if (key->is_tag)
        add_tag(builder, label);
    else
        g_hash_table_insert(builder->regions->labels, GSIZE_TO_POINTER(key->id),
                            g_memdup2(label, sizeof(*label)));
    return false;
}

static struct node *child_named(struct region_tree *tree, struct node *parent, const char *name)
{
    FOR_EACH (struct node, child, parent->children) {
        if (child->region.name == name)
            return child;
    }

    struct node *node = g_new0(struct node, 1);

    node->parent = parent;
    node->children = g_ptr_array_new();
    node->first_ns = UINT64_MAX;
    node->region.name = name;
    node->region.depth = parent == &tree->root ? 0 : parent->region.depth + 1;
    g_ptr_array_add(parent->children, node);
    g_ptr_array_add(tree->owned, node);
    return node;
}

static u64 wall_ns_of(const struct rank_builder *builder, const struct label *label, u64 inside)
{
    const struct process *process = builder->tracee->process;
    u64 last_ns = process->marks.cut_ns ?: builder->last_ns;

    if (process->end_ns > label->last_ns)
        last_ns = MIN(last_ns, process->end_ns);

    s64 clock = (s64)(label->clock - inside + inside * region_clock(MAX(last_ns, label->last_ns)));

    return (u64)MAX(clock, 0) >> REGION_INSIDE_BITS << REGION_STEP_BITS;
}

static void add_label(const struct rank_builder *builder, struct node *node,
                      const struct label *label)
{
    u64 inside = label->clock & ((1U << REGION_INSIDE_BITS) - 1);
    struct region *region = &node->region;

    node->first_ns = MIN(node->first_ns, label->first_ns);
    region->entries += label->entries;
    region->wall_ns += wall_ns_of(builder, label, inside);
    region->user_ns += label->user_ns;
    region->system_ns += label->system_ns;
    region->partial = builder->tracee->process->marks.cut_ns;
    region->unclosed |= label->unclosed || (inside && !region->partial);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than MAX_REGION_DEPTH

static struct node *node_for(struct region_tree *tree, u64 id, unsigned depth)
{
    struct node *node = g_hash_table_lookup(tree->nodes, GSIZE_TO_POINTER(id));
    const struct label *label = g_hash_table_lookup(tree->labels, GSIZE_TO_POINTER(id));

    if (node || !label || depth > MAX_REGION_DEPTH)
        return node ?: &tree->root;
    node = child_named(tree, node_for(tree, label->parent, depth + 1), name_of(label));
    add_label(tree->builder, node, label);
    g_hash_table_insert(tree->nodes, GSIZE_TO_POINTER(id), node);
    return node;
}

static int compare_first_entries(gconstpointer left, gconstpointer right)
{
    const struct node *a = *(void *const *)left, *b = *(void *const *)right;

    return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

/* A name with a slash in it can give the path of another region. */
static const char *new_path(const struct node *node, GHashTable *paths)
{
    const char *outer = node->parent->region.path;
    g_autoptr(GString) path = g_string_new(NULL);

    g_string_printf(path, "%s%s%s", outer ?: "", outer ? "/" : "", node->region.name);
    while (!g_hash_table_add(paths, (gpointer)g_intern_string(path->str)))
        g_string_append_c(path, '\'');
    return g_intern_string(path->str);
}

static void list_children(struct node *parent, GArray *regions, GHashTable *paths)
{
    g_ptr_array_sort(parent->children, compare_first_entries);
    FOR_EACH (struct node, node, parent->children) {
        node->region.path = new_path(node, paths);
        node->position = regions->len;
        schema__init(&region_schema, &node->region);
        g_array_append_val(regions, node->region);
        list_children(node, regions, paths);
    }
}

// NOLINTEND(misc-no-recursion)

void harvest__for_regions(const struct rank_builder *builder, u64 id, region_visitor *visit,
                          void *context)
{
    const struct node *node = g_hash_table_lookup(builder->regions->nodes, GSIZE_TO_POINTER(id));

    for (; node && node->parent; node = node->parent)
        visit(&g_array_index(builder->rank->regions, struct region, node->position), context);
}

static void add_call(struct region *region, void *context)
{
    const struct call *added = context;
    const struct figures *part = &added->figures;
    struct call *call = NULL;

    if (strcmp(added->class_name, calls__class_name(CLASS_INIT)) != 0)
        region->mpi_ns += part->time_ns + part->sampled_ns;
    region->mpi_estimated |= part->sampled_ns != 0;
    for (guint i = 0; i < region->calls->len && !call; i++) {
        if (g_array_index(region->calls, struct call, i).name == added->name)
            call = &g_array_index(region->calls, struct call, i);
    }
    if (call)
        figures__add(&call->figures, part);
    else
        g_array_append_vals(region->calls, added, 1);
}

static void account_call(struct rank_builder *builder, u64 id, unsigned function,
                         struct figures figures)
{
    const struct catalog *catalog = &builder->tracee->session->catalog;
    struct call call = {
        .name = catalog->names[function],
        .class_name = g_intern_static_string(calls__class_name(catalog->rules[function].class)),
        .figures = figures,
    };

    call.figures.partial =
        builder->tracee->coverage.was_off[function] || builder->tracee->process->marks.cut_ns;
    if (function < FIRST_PAIR_FUNCTION)
        harvest__for_regions(builder, id, add_call, &call);
}

static bool take_calls(const void *key_data, const void *value, void *harvest)
{
    const struct place_key *key = key_data;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);

    if (builder)
        account_call(builder, key->place, key->function, harvest__figures(value));
    return false;
}

static bool take_estimate(const void *key_data, const void *value, void *harvest)
{
    const struct estimate_key *key = key_data;
    const struct estimated_time *time = value;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);
    struct estimate estimate = mirror__estimate(time);

    if (builder && time->time_ns)
        account_call(
            builder, key->region, key->function,
            (struct figures){.sampled_ns = estimate.time_ns,
                             .sampled_error_ns = sampler__error_ns(builder->tracee, &estimate, 0)});
    return false;
}

static void take_open_calls(const struct harvest *harvest)
{
    const struct kernel *kernel = harvest->session->kernel;

    for (u32 i = 0; i < kernel->state->views_used; i++) {
        struct thread_view view = kernel->views[i];
        struct rank_builder *builder = harvest__builder(harvest, view.tracee_id);

        if (!builder || !is_in_probed_call(builder->tracee->process, &view))
            continue;

        u64 last_ns = MIN(view.exit_ns ?: UINT64_MAX, builder->last_ns);

        if (view.start_ns <= last_ns)
            account_call(builder, view.region, view.function % MAX_FUNCTIONS,
                         (struct figures){.count = 1, .time_ns = last_ns - view.start_ns});
    }
}

bool harvest__missed_calls(const struct tracee *tracee)
{
    return tracee->process->marks.was_paused ||
           memchr(tracee->coverage.was_off, true, MAX_FUNCTIONS);
}

static void note_caveats(struct record *record, const struct rank_builder *builder)
{
    const struct process *process = builder->tracee->process;
    const struct marks *marks = &process->marks;

    if (marks->cut_ns &&
        (process->hits[MARKER_FUNCTION] || marks->label_count || marks->was_paused))
        record__add_note(record, "Markers or MPI_Pcontrol cost more than the overhead budget, so "
                                 "regions and tags stop early; --exact keeps them.");
    if (marks->unmatched_ends)
        record__add_note(record, "A thread left a region that it was not seen to enter.");
    if (marks->was_paused)
        record__add_note(record, "The program turned the trace off for a time. Its calls in that "
                                 "time are left out, and wall times include it.");
    if (marks->reset_asked)
        record__add_note(record, "MPI_Pcontrol(2) asked for a reset, but the figures cover the "
                                 "whole run; --interval and report --from leave out a start.");
}

static int compare_tags(gconstpointer left, gconstpointer right)
{
    const struct tag *a = left, *b = right;

    return a->first_ns != b->first_ns ? (a->first_ns > b->first_ns ? 1 : -1)
                                      : strcmp(a->name, b->name);
}

static void grow_tree(struct region_tree *tree)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(tree->labels);
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    struct rank *rank = tree->builder->rank;
    bool missed_calls = harvest__missed_calls(tree->builder->tracee);

    for (const GList *id = ids; id; id = id->next)
        node_for(tree, GPOINTER_TO_SIZE(id->data), 0);
    list_children(&tree->root, rank->regions, paths);
    for (guint i = 0; i < rank->regions->len; i++)
        g_array_index(rank->regions, struct region, i).calls_partial = missed_calls;
    g_array_sort(rank->tags, compare_tags);
}

static void free_node(gpointer node)
{
    g_ptr_array_unref(((struct node *)node)->children);
    g_free(node);
}

static struct region_tree *new_tree(struct rank_builder *builder)
{
    struct region_tree *tree = g_new0(struct region_tree, 1);

    tree->builder = builder;
    tree->labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tree->nodes = g_hash_table_new(NULL, NULL);
    tree->owned = g_ptr_array_new_with_free_func(free_node);
    tree->root.children = g_ptr_array_new();
    return tree;
}

static void free_tree(struct region_tree *tree)
{
    g_hash_table_unref(tree->labels);
    g_hash_table_unref(tree->nodes);
    g_ptr_array_unref(tree->owned);
    g_ptr_array_unref(tree->root.children);
    g_free(tree);
}

/* The time of a region's calls is without their probes' cost, so its own must be too. */
static void take_out_probes(const struct rank_builder *builder)
{
    FOR_EACH_ELEMENT (struct region, region, builder->rank->regions) {
        u64 cost_ns = 0;

        FOR_EACH_ELEMENT (struct call, call, region->calls)
            cost_ns += call->figures.count * builder->tracee->process->costs.call_ns;
        region->wall_ns -= MIN(cost_ns, less(region->wall_ns, region->mpi_ns));
    }
}

void harvest__regions(struct harvest *harvest, void (*add_counters)(struct harvest *))
{
    g_autoptr(GPtrArray) builders = g_ptr_array_new();
    g_autoptr(GList) list = g_hash_table_get_values(harvest->builders);
    bool any_labels = false;

    for (const GList *item = list; item; item = item->next)
        g_ptr_array_add(builders, item->data);
    FOR_EACH (struct rank_builder, builder, builders) {
        builder->regions = new_tree(builder);
        any_labels |= builder->tracee->process->marks.label_count != 0;
        note_caveats(harvest->record, builder);
    }
    if (any_labels) {
        SWEEP_TABLE(harvest->session, labels, take_label, harvest);
        FOR_EACH (struct rank_builder, builder, builders)
            grow_tree(builder->regions);
        SWEEP_TABLE(harvest->session, region_calls, take_calls, harvest);
        tables__sweep(harvest->session, TABLE_estimates, NULL, take_estimate, harvest);
        FOR_EACH (struct rank_builder, builder, builders)
            mirror__refresh_views(builder->tracee);
        take_open_calls(harvest);
    }
    add_counters(harvest);
    FOR_EACH (struct rank_builder, builder, builders) {
        /* That cost is an estimate which changes, and a variable's timer may never fall. */
        if (!builder->brief)
            take_out_probes(builder);
        g_clear_pointer(&builder->regions, free_tree);
    }
}
