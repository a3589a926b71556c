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

    FOR_EACH (const struct node, node, nodes) {
        if (!node->sharing->len || count++ >= NODES_WARNED_OF)
            continue;

        page__field(page, count == 1 ? "Shared CPUs" : "", STYLE_WARNING,
                    "%s on %s: too few CPUs, or bindings that overlap",
                    describe__ranks(node->sharing).text, describe__or_unknown(node->host));
    }
    if (count > NODES_WARNED_OF)
        page__field(page, "", STYLE_WARNING, "and on %s more hosts",
                    units__count(count - NODES_WARNED_OF).text);
}

static void add_resource_row(struct table *table, const struct rank *rank)
{
    const struct resources *used = &rank->resources;
    enum mark switches = mark__if_known(!used->switches_unknown);

    TABLE_ADD_CELLS(
        table, cell__rank(rank->rank),
        cell__time(MARK_EXACT, capped_sum(used->user_ns, used->system_ns)),
        cell__time(mark__if_known(rank->scheduling.known), rank->scheduling.runnable_ns),
        cell__count(mark__if_known(used->peak_threads), used->peak_threads),
        cell__count(MARK_EXACT, used->minor_faults), cell__count(MARK_EXACT, used->major_faults),
        cell__count(switches, used->voluntary_switches),
        cell__count(switches, used->involuntary_switches),
        cell__bytes(MARK_EXACT, used->read_bytes), cell__bytes(MARK_EXACT, used->written_bytes));
}

void section__resources(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(table_t) table = table__new(
        "Rank|CPU time|CPU wait|Threads|Minor faults|Major|Waits|Preempted|Read|Written");
    guint count = 0;

    /* They are all that a serial run has to show. */
    if (terse && !summary->record->serial)
        return;
    FOR_EACH (const struct rank, rank, summary->record->ranks)
        if (rank->resources.known && count++ < ROWS_SHOWN)
            add_resource_row(table, rank);
    table__print_under(table, page, "Resources");
    page__say_more(page, count, ROWS_SHOWN, false);
}

void section__network(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GPtrArray) nodes = nodes__new(summary->record);
    g_autoptr(table_t) table = table__new("<Host|<Interface|Sent|Received");
    guint count = 0;

    FOR_EACH (const struct node, node, nodes) {
        FOR_EACH_ELEMENT (struct interface, interface, node->interfaces) {
            if (count++ >= ROWS_SHOWN)
                continue;
            table__add(table, node->host);
            table__add(table, interface->name);
            TABLE_ADD_CELLS(table, cell__bytes(MARK_EXACT, interface->sent_bytes),
                            cell__bytes(MARK_EXACT, interface->received_bytes));
        }
    }
    table__print_under(table, page, "Network (all processes of the node, without RDMA)");
    page__say_more(page, count, ROWS_SHOWN, terse);
}
