/* The section on the sampled message queues. */
#include "report/layout/describe.h"
#include "report/layout/table.h"
#include "report/text/sections.h"

/* A few messages and receives in waiting are how every program works. */
#define NOTABLE_LENGTH 10
#define MAX_ROWS 10

struct row {
    s32 rank;
    const struct queue *queue;
};

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const struct queue *a = ((const struct row *)left)->queue,
                       *b = ((const struct row *)right)->queue;

    return DESCENDING(a->most_unexpected, b->most_unexpected)
               ?: DESCENDING(a->most_posted, b->most_posted);
}

/* Returns how many there are in all. */
static guint find_longest(const struct record *record, bool floods_only, GArray *rows)
{
    FOR_EACH (struct rank, rank, record->ranks)
        FOR_EACH_ELEMENT (struct queue, queue, rank->queues)
            if (floods_only ? queue->most_unexpected >= FLOOD_MESSAGES
                            : MAX(queue->most_unexpected, queue->most_posted) >= NOTABLE_LENGTH)
                g_array_append_vals(rows, &(struct row){rank->rank, queue}, 1);

    guint total = rows->len;

    g_array_sort(rows, compare_rows);
    g_array_set_size(rows, MIN(total, MAX_ROWS));
    return total;
}

static void print_table(struct page *page, const GArray *rows)
{
    g_autoptr(table_t) table = table__new("Rank|Peer|<Communicator|Unexpected|Posted");

    FOR_EACH_ELEMENT (struct row, row, rows) {
        s32 peer = row->queue->peer;

        TABLE_ADD_CELLS(table, cell__rank(row->rank),
                        peer == RANK_ANY ? (struct cell){"any", peer} : cell__rank(peer));
        table__add(table, describe__or_unknown(row->queue->comm));
        TABLE_ADD_CELLS(table, cell__count(MARK_AT_LEAST, row->queue->most_unexpected),
                        cell__count(MARK_AT_LEAST, row->queue->most_posted));
    }
    table__print(table, page);
}

void section__queues(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    guint total = find_longest(summary->record, terse, rows);

    if (!total)
        return;

    const struct row *worst = &g_array_index(rows, struct row, 0);

    page__heading(page, STYLE_STRONG, "Longest message queues (sampled)");
    if (worst->queue->most_unexpected >= FLOOD_MESSAGES)
        page__paragraph(
            page, PAGE_INDENT, STYLE_WARNING,
            "Rank %s is flooded by rank %s: at least %s messages in %s waited for their "
            "receives at once. Post the receives earlier, or slow the sender with "
            "MPI_Ssend.",
            cell__rank(worst->rank).text, cell__rank(worst->queue->peer).text,
            units__count(worst->queue->most_unexpected).text,
            describe__or_unknown(worst->queue->comm));
    if (!terse)
        print_table(page, rows);
    page__say_more(page, total, terse ? 1 : rows->len, terse);
}
