/* Finds each call site of one run in the other, though the program was edited and rebuilt. */
#include "report/diff/diff.h"

enum trait {
    TRAIT_FUNCTION = 1 << 0,
    TRAIT_FILE = 1 << 1,
    TRAIT_LINE = 1 << 2,
    TRAIT_TRAFFIC = 1 << 3,
};

/*
 * Each pass groups the sites that are left by these traits, and matches a group in source order
 * if both runs have equally many in it. Lines come late, since after an edit one call may stand on
 * the line that another had.
 */
static const unsigned passes[] = {
    TRAIT_FUNCTION | TRAIT_FILE,
    TRAIT_FUNCTION | TRAIT_FILE | TRAIT_TRAFFIC,
    TRAIT_FILE | TRAIT_LINE,
    TRAIT_FUNCTION,
};

struct group {
    GPtrArray *sites[SIDE_COUNT];
};

/* Two builds seldom share a directory. */
static const char *file_name(const struct frame *frame)
{
    const char *path = frame->file ?: frame->module ?: "";
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static u64 position(const struct frame *frame)
{
    return frame->line ?: frame->offset;
}

static void describe_frame(GString *key, const struct frame *frame, unsigned traits)
{
    g_string_append_c(key, '\n');
    if (traits & TRAIT_FUNCTION && frame->function)
        g_string_append(key, frame->function);
    if (traits & TRAIT_FILE || !frame->function)
        g_string_append_printf(key, "\t%s", file_name(frame));
    if (traits & TRAIT_LINE)
        g_string_append_printf(key, "\t%llu", position(frame));
}

static struct group_key key_of(const struct call_summary *site, unsigned traits)
{
    g_autoptr(GString) key = g_string_new(NULL);
    double ranks = site->time_ns.ranks;

    for (u32 i = 0; site->stack && i < site->stack->depth; i++)
        describe_frame(key, &site->stack->frames[i], traits);
    if (traits & TRAIT_TRAFFIC)
        g_string_append_printf(key, "\n%a %a", (double)site->figures.count / ranks,
                               (double)site->figures.bytes_sent / ranks);
    return (struct group_key){.names = {site->name, g_intern_string(key->str)}};
}

static int compare_positions(const struct stack *a, const struct stack *b)
{
    for (u32 i = 0; a && b && i < MIN(a->depth, b->depth); i++) {
        u64 first = position(&a->frames[i]), second = position(&b->frames[i]);

        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}

static int compare_sites(gconstpointer left, gconstpointer right)
{
    const struct call_summary *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_positions(a->stack, b->stack);
}

bool change__has_moved(const struct change *change)
{
    const struct stack *a = change->stack[SIDE_A], *b = change->stack[SIDE_B];

    return a && b &&
           (compare_positions(a, b) || strcmp(file_name(a->frames), file_name(b->frames)) != 0);
}

static void add_to_group(struct groups *groups, struct call_summary *site, enum side side,
                         unsigned traits)
{
    struct group *group = groups__get(groups, key_of(site, traits));

    if (!group->sites[side])
        *group = (struct group){{g_ptr_array_new(), g_ptr_array_new()}};
    g_ptr_array_add(group->sites[side], site);
}

/* Uses the group up: its sites go to the matches, or else back among those left. */
static void match_in_order(struct group *group, GArray *matches, GPtrArray *left[SIDE_COUNT])
{
    GPtrArray *a = group->sites[SIDE_A], *b = group->sites[SIDE_B];

    if (a->len == b->len) {
        g_ptr_array_sort(a, compare_sites);
        g_ptr_array_sort(b, compare_sites);
        for (guint i = 0; i < a->len; i++)
            g_array_append_vals(matches, &(struct site_match){{a->pdata[i], b->pdata[i]}}, 1);
    } else {
        g_ptr_array_extend(left[SIDE_A], a, NULL, NULL);
        g_ptr_array_extend(left[SIDE_B], b, NULL, NULL);
    }
    g_ptr_array_unref(a);
    g_ptr_array_unref(b);
}

static void match(GArray *matches, GPtrArray *left[SIDE_COUNT], unsigned traits)
{
    g_autoptr(groups_t) groups = groups__new(sizeof(struct group));
    const GPtrArray *items = groups__items(groups);

    for (int side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < left[side]->len; i++)
            add_to_group(groups, left[side]->pdata[i], side, traits);
        g_ptr_array_set_size(left[side], 0);
    }
    for (guint i = 0; i < items->len; i++)
        match_in_order(items->pdata[i], matches, left);
}

GArray *diff__match_sites(const struct diff *diff)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(struct site_match));
    GPtrArray *left[SIDE_COUNT] = {g_ptr_array_new(), g_ptr_array_new()};

    for (int side = 0; side < SIDE_COUNT; side++)
        g_ptr_array_extend(left[side], groups__items(diff->runs[side]->sites), NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
        match(matches, left, passes[i]);
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < left[side]->len; i++) {
            struct site_match alone = {0};

            alone.sites[side] = left[side]->pdata[i];
            g_array_append_val(matches, alone);
        }
        g_ptr_array_unref(left[side]);
    }
    return matches;
}
