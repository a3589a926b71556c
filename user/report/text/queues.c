/* The section on the sampled message queues. */
#include "base/json_writer.h"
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

static bool comes_before(const struct queue *left, const struct queue *right)
{
    return left->most_unexpected != right->most_unexpected
               ? left->most_unexpected > right->most_unexpected
               : left->most_posted > right->most_posted;
}

/* Returns how many there are in all. */
static guint find_longest(const struct record *record, bool floods_only, GArray *rows)
{
    guint total = 0;

    for (guint i = 0; i < record->ranks->len; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        FOR_EACH_ELEMENT (struct queue, queue, rank->queues) {
            struct row row = {rank->rank, queue};
            guint position = rows->len;

            if (floods_only ? queue->most_unexpected < FLOOD_MESSAGES
                            : MAX(queue->most_unexpected, queue->most_posted) < NOTABLE_LENGTH)
                continue;
            total++;
            while (position &&
                   comes_before(queue, g_array_index(rows, struct row, position - 1).queue))
                position--;
            g_array_insert_val(rows, position, row);
            g_array_set_size(rows, MIN(rows->len, MAX_ROWS));
        }
    }
    return total;
}

static void print_table(struct page *page, const GArray *rows)
{
    g_autoptr(table_t) table = table__new("Rank|Peer|<Communicator|Unexpected|Posted");

    FOR_EACH_ELEMENT (struct row, row, rows) {
        table__add(table, describe__rank(row->rank).text);
        table__add(table,
                   row->queue->peer == RANK_ANY ? "any" : describe__rank(row->queue->peer).text);
        table__add(table, describe__or_unknown(row->queue->comm));
        table__addf(table, "≥%s", units__count(row->queue->most_unexpected).text);
        table__addf(table, "≥%s", units__count(row->queue->most_posted).text);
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
            describe__rank(worst->rank).text, describe__rank(worst->queue->peer).text,
            units__count(worst->queue->most_unexpected).text,
            describe__or_unknown(worst->queue->comm));
    if (!terse)
        print_table(page, rows);
    page__say_more(page, total, terse ? 1 : rows->len, terse);
}
