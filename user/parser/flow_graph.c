#include "parser/flow_graph.h"

#define MAX_NODES 65536
#define MAX_TABLE_ENTRIES 4096

#define NODE(nodes, index) (&g_array_index(nodes, struct node, index))

struct builder {
    struct image *image;
    GArray *nodes;
    GHashTable *indices; /* by address, plus 1 */
};

static int node_at(const struct builder *builder, u64 address)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(builder->indices, GSIZE_TO_POINTER(address))) - 1;
}

static bool add_span(struct builder *builder, u64 start, u64 end)
{
    if (end - start > MAX_FUNCTION_BYTES || !segments__is_code(&builder->image->segments, start) ||
        !segments__is_code(&builder->image->segments, end - 1))
        return false;

    g_autofree u8 *buffer = g_malloc(end - start);
    struct code code = code__read(builder->image, start, buffer, end - start);

    while (code.address < end) {
        struct node node = {code.address, .next = NO_NODE, .target = NO_NODE};

        if (builder->nodes->len == MAX_NODES || !arch__decode(code, &node.instruction) ||
            !g_hash_table_insert(builder->indices, GSIZE_TO_POINTER(code.address),
                                 GINT_TO_POINTER(builder->nodes->len + 1)))
            return false;
        code = code__after(code, node.instruction.length);
        if (code.address < end && node.instruction.flow != FLOW_JUMP &&
            node.instruction.flow != FLOW_RETURN)
            node.next = (int)builder->nodes->len + 1;
        g_array_append_val(builder->nodes, node);
    }
    return true;
}

/* Tables are not bounded in the code, so this takes entries for as long as they fit. */
static void add_table_targets(struct builder *builder, u64 table, bool is_relative, GArray *pending)
{
    size_t entry_bytes = is_relative ? sizeof(s32) : sizeof(u64);

    for (size_t i = 0; i < MAX_TABLE_ENTRIES; i++) {
        u64 entry = 0;

        image__read(builder->image, table + i * entry_bytes, &entry, entry_bytes);

        int index = node_at(builder, is_relative ? table + (s32)entry : entry);

        if (index == NO_NODE)
            break;
        NODE(builder->nodes, index)->has_hidden_way_in = true;
        g_array_append_val(pending, index);
    }
}

/* Returns false if the jump leads into the middle of an instruction. */
static bool follow_jump(struct builder *builder, int index)
{
    struct node node = *NODE(builder->nodes, index);
    u64 target = node.instruction.target, start, end;

    if (node_at(builder, target) == NO_NODE) {
        target = image__own_target(builder->image, &node.instruction);
        if (!target || image__function_span(builder->image, target, &start, &end)) {
            /* A jump through a table keeps the frame, and its targets have no edges. */
            NODE(builder->nodes, index)->leaves =
                node.instruction.target || !image__has_frame(builder->image, node.address);
            return true;
        }
        if (node_at(builder, start) == NO_NODE && !add_span(builder, start, end))
            return false;
    }
    NODE(builder->nodes, index)->target = node_at(builder, target);
    return NODE(builder->nodes, index)->target != NO_NODE;
}

static bool has_table_jump(const GArray *nodes)
{
    for (guint i = 0; i < nodes->len; i++) {
        const struct instruction *instruction = &NODE(nodes, i)->instruction;

        if (instruction->flow == FLOW_JUMP && !instruction->target && !instruction->slot)
            return true;
    }
    return false;
}

static bool follow_all(struct builder *builder, GArray *pending)
{
    while (pending->len) {
        int index = g_array_index(pending, int, pending->len - 1);

        g_array_set_size(pending, pending->len - 1);
        for (; index != NO_NODE && !NODE(builder->nodes, index)->is_reachable;
             index = NODE(builder->nodes, index)->next) {
            enum flow flow = NODE(builder->nodes, index)->instruction.flow;

            NODE(builder->nodes, index)->is_reachable = true;
            if (flow != FLOW_JUMP && flow != FLOW_BRANCH)
                continue;
            if (!follow_jump(builder, index))
                return false;
            g_array_append_val(pending, NODE(builder->nodes, index)->target);
        }
    }
    return true;
}

/* What nothing leads to is a case of a table or a handler of exceptions, unless it is padding. */
static void add_hidden_ways(struct builder *builder, guint first, GArray *pending)
{
    bool has_tables = has_table_jump(builder->nodes), falls_here = false;

    for (int i = (int)first; i < (int)builder->nodes->len; i++) {
        struct node *node = NODE(builder->nodes, i);

        if (has_tables && node->instruction.data) {
            add_table_targets(builder, node->instruction.data, true, pending);
            add_table_targets(builder, node->instruction.data, false, pending);
        }
        if (!falls_here && !node->is_reachable && node->instruction.is_padding)
            continue;
        if (!falls_here && !node->is_reachable)
            g_array_append_val(pending, i);
        falls_here = node->next != NO_NODE;
    }
}

GArray *flow_graph__new(struct image *image, u64 entry, u64 symbol_bytes)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    g_autoptr(GArray) pending = g_array_new(FALSE, TRUE, sizeof(int));
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    struct builder builder = {image, nodes, indices};
    u64 start, end = entry + symbol_bytes;

    if ((image__function_span(image, entry, &start, &end) && !symbol_bytes) ||
        !add_span(&builder, entry, end) || !nodes->len)
        return NULL;
    NODE(nodes, 0)->has_hidden_way_in = true;
    g_array_set_size(pending, 1);
    for (guint examined = 0; pending->len;) {
        if (!follow_all(&builder, pending))
            return NULL;
        add_hidden_ways(&builder, examined, pending);
        examined = nodes->len;
    }
    return g_steal_pointer(&nodes);
}

bool flow_graph__is_in_loop(const GArray *nodes, int node)
{
    g_autofree bool *seen = g_new0(bool, nodes->len);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    bool has_followed_tables = false;

    g_array_append_val(pending, node);
    for (guint i = 0; i < pending->len; i++) {
        const struct node *from = NODE(nodes, g_array_index(pending, int, i));
        int successors[] = {from->next, from->target};

        for (size_t j = 0; j < G_N_ELEMENTS(successors); j++) {
            if (successors[j] != NO_NODE && !seen[successors[j]]) {
                seen[successors[j]] = true;
                g_array_append_val(pending, successors[j]);
            }
        }
        if (from->instruction.flow != FLOW_JUMP || from->target != NO_NODE || from->leaves ||
            has_followed_tables)
            continue;
        has_followed_tables = true;
        for (int j = 1; j < (int)nodes->len; j++) {
            if (NODE(nodes, j)->has_hidden_way_in) {
                seen[j] = true;
                g_array_append_val(pending, j);
            }
        }
    }
    return seen[node];
}
