/* What the ranks used of their nodes. */
#include "report/analysis/nodes.h"
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/sections.h"

#define ROWS_SHOWN 16
#define NODES_WARNED_OF 3

void section__sharing(struct page *page, const struct summary *summary, bool terse G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) nodes = nodes__new(summary->record);
    guint count = 0;

    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];

        if (!node->sharing->len || count++ >= NODES_WARNED_OF)
            continue;

        g_autofree char *ranks = describe__ranks(node->sharing);

        page__field(page, count == 1 ? "Shared CPUs" : "", STYLE_WARNING,
                    "%s on %s: too few CPUs, or bindings that overlap", ranks,
                    describe__or_unknown(node->host));
    }
    if (count > NODES_WARNED_OF)
        page__field(page, "", STYLE_WARNING, "and on %s more hosts",
                    units__count(count - NODES_WARNED_OF).text);
}

static void add_resource_row(struct table *table, const struct rank *rank)
{
    const struct resources *used = &rank->resources;

    table__add(table, describe__rank(rank->rank).text);
    table__add(table, units__time(capped_sum(used->user_ns, used->system_ns)).text);
    table__add(table,
               rank->scheduling.known ? units__time(rank->scheduling.runnable_ns).text : NULL);
    table__add(table, units__count(used->peak_threads).text);
    table__add(table, units__count(used->minor_faults).text);
    table__add(table, units__count(used->major_faults).text);
    table__add(table, units__count(used->voluntary_switches).text);
    table__add(table, units__count(used->involuntary_switches).text);
    table__add(table, units__bytes(used->read_bytes).text);
    table__add(table, units__bytes(used->written_bytes).text);
}

void section__resources(struct page *page, const struct summary *summary, bool terse)
{
    const GPtrArray *ranks = summary->record->ranks;
    g_autoptr(table_t) table = table__new(
        "Rank|CPU time|CPU wait|Threads|Minor faults|Major|Waits|Preempted|Read|Written");
    guint count = 0;

    /* They are all that a serial run has to show. */
    if (terse && !summary->record->serial)
        return;
    for (guint i = 0; i < ranks->len; i++) {
        const struct rank *rank = ranks->pdata[i];

        if (rank->resources.known && count++ < ROWS_SHOWN)
            add_resource_row(table, rank);
    }
    if (!count)
        return;
    page__heading(page, STYLE_STRONG, "Resources");
    table__print(table, page);
    page__say_more(page, count, ROWS_SHOWN, false);
}

void section__network(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GPtrArray) nodes = nodes__new(summary->record);
    g_autoptr(table_t) table = table__new("<Host|<Interface|Sent|Received");
    guint count = 0;

    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];

        FOR_EACH_ELEMENT (struct interface, interface, node->interfaces) {
            if (count++ >= ROWS_SHOWN)
                continue;
            table__add(table, node->host);
            table__add(table, interface->name);
            table__add(table, units__bytes(interface->sent_bytes).text);
            table__add(table, units__bytes(interface->received_bytes).text);
        }
    }
    if (!count)
        return;
    page__heading(page, STYLE_STRONG, "Network (all processes of the node, without RDMA)");
    table__print(table, page);
    page__say_more(page, count, ROWS_SHOWN, terse);
}
