#include "report/analysis/nodes.h"

#include "report/analysis/groups.h"

#define MAX_CPUS 8192 /* the most that Linux can be built for */
#define BUSY_SHARE 0.25

/* The ranks of a node that have one affinity list. */
struct binding {
    const char *cpus;
    guint ranks;
    bool busy;
    bool crowded;     /* they are more than the CPUs */
    bool overlapping; /* with another busy binding */
};

static bool is_busy(const struct rank *rank)
{
    const struct resources *used = &rank->resources;

    return (double)used->user_ns + (double)used->system_ns > BUSY_SHARE * (double)rank->wall_ns;
}

/* Walks a list such as "0-3,8". Each CPU's owner is the last busy binding that was seen on it. */
static void place(struct binding *binding, GPtrArray *owners)
{
    guint64 cpus = 0, next = 0;

    for (char *rest = (char *)binding->cpus; g_ascii_isdigit(*rest); rest += *rest == ',') {
        guint64 first = g_ascii_strtoull(rest, &rest, 10);
        guint64 last = *rest == '-' ? g_ascii_strtoull(rest + 1, &rest, 10) : first;

        if (first < next || last < first || last >= MAX_CPUS)
            return;
        cpus += last - first + 1;
        next = last + 1;
        g_ptr_array_set_size(owners, (gint)MAX(owners->len, next));
        for (guint64 cpu = first; binding->busy && cpu <= last; cpu++) {
            struct binding *owner = owners->pdata[cpu];

            if (owner)
                owner->overlapping = binding->overlapping = true;
            owners->pdata[cpu] = binding;
        }
    }
    binding->crowded = cpus && binding->ranks > cpus;
}

static struct binding *binding_of(struct groups *bindings, const struct rank *rank)
{
    return groups__get(bindings, (struct group_key){.names = {rank->resources.cpus}});
}

static void find_sharing(struct node *node)
{
    g_autoptr(groups_t) bindings = groups__new(sizeof(struct binding));
    g_autoptr(GPtrArray) owners = g_ptr_array_new();

    FOR_EACH (struct rank, rank, node->ranks) {
        struct binding *binding = binding_of(bindings, rank);

        binding->cpus = rank->resources.cpus ?: "";
        binding->ranks++;
        binding->busy |= is_busy(rank);
    }
    FOR_EACH (struct binding, binding, groups__items(bindings))
        place(binding, owners);
    FOR_EACH (struct rank, rank, node->ranks) {
        const struct binding *binding = binding_of(bindings, rank);

        if (binding->crowded || (binding->overlapping && is_busy(rank)))
            rank_ranges__add(node->sharing, rank->rank);
    }
}

static void add_up_network(struct node *node)
{
    g_autoptr(groups_t) sums = groups__new(sizeof(struct interface));

    FOR_EACH (struct rank, rank, node->ranks) {
        node->network_known |= rank->network.known;
        FOR_EACH_ELEMENT (struct interface, part, rank->network.interfaces) {
            struct interface *sum = groups__get(sums, (struct group_key){.names = {part->name}});

            sum->name = part->name;
            CAPPED_ADD(sum, part, sent_bytes);
            CAPPED_ADD(sum, part, received_bytes);
        }
    }
    FOR_EACH (struct interface, sum, groups__items(sums))
        g_array_append_val(node->interfaces, *sum);
}

static void free_node(gpointer data)
{
    struct node *node = data;

    g_ptr_array_unref(node->ranks);
    g_array_unref(node->interfaces);
    g_array_unref(node->sharing);
    g_free(node);
}

GPtrArray *nodes__new(const struct record *record)
{
    g_autoptr(GHashTable) by_host = g_hash_table_new(NULL, NULL);
    GPtrArray *nodes = g_ptr_array_new_with_free_func(free_node);

    FOR_EACH (struct rank, rank, record->ranks) {
        struct node *node = g_hash_table_lookup(by_host, rank->host);

        if (!node) {
            node = g_new(struct node, 1);
            *node = (struct node){.host = rank->host,
                                  .ranks = g_ptr_array_new(),
                                  .interfaces = g_array_new(FALSE, TRUE, sizeof(struct interface)),
                                  .sharing = rank_ranges__new()};
            g_hash_table_insert(by_host, (gpointer)rank->host, node);
            g_ptr_array_add(nodes, node);
        }
        g_ptr_array_add(node->ranks, rank);
    }
    for (guint i = 0; i < nodes->len; i++) {
        add_up_network(nodes->pdata[i]);
        find_sharing(nodes->pdata[i]);
    }
    return nodes;
}
