#include "report/advice/wait_chain.h"

#include "report/analysis/analysis.h"

/* A rank only passes a delay on if it waits for one sender for this share of it. */
#define PASSED_SHARE 0.5

static struct blame most_awaited(const struct rank *rank)
{
    g_autoptr(groups_t) senders = groups__new(sizeof(struct blame));
    struct blame most = {.rank = RANK_UNKNOWN};

    FOR_EACH_ELEMENT (struct awaited, awaited, rank->awaited)
        analysis__blame_sender(senders, awaited);
    FOR_EACH (struct blame, sender, groups__items(senders))
        most = sender->time_ns > most.time_ns ? *sender : most;
    return most;
}

/* The rank that waits longest, or the last of those that wait for it in turn. */
static const struct rank *far_end(const struct record *record, double *waited_ns)
{
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    g_autofree struct blame *senders = g_new(struct blame, record->ranks->len + 1);
    const struct rank *end = NULL;

    *waited_ns = 0;
    for (guint i = 0; i < record->ranks->len; i++) {
        senders[i] = most_awaited(record->ranks->pdata[i]);
        end = (double)senders[i].time_ns > *waited_ns ? record->ranks->pdata[i] : end;
        *waited_ns = MAX(*waited_ns, (double)senders[i].time_ns);
    }
    for (guint i = 0; i < record->ranks->len; i++) {
        if ((double)senders[i].time_ns >= PASSED_SHARE * *waited_ns)
            g_hash_table_insert(waiters, GINT_TO_POINTER(senders[i].rank), record->ranks->pdata[i]);
    }
    /* Each is taken out as it is passed, so a circle ends too. */
    for (const struct rank *next;
         end && (next = g_hash_table_lookup(waiters, GINT_TO_POINTER(end->rank))); end = next)
        g_hash_table_remove(waiters, GINT_TO_POINTER(end->rank));
    return end;
}

GPtrArray *wait_chain__follow(const struct record *record, const struct rank *first, double late_ns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *chain = g_ptr_array_new();

    for (const struct rank *rank = first ?: far_end(record, &late_ns); rank;) {
        struct blame sender = most_awaited(rank);

        if (!g_hash_table_add(seen, (gpointer)rank)) {
            g_ptr_array_set_size(chain, 0);
            break;
        }
        g_ptr_array_add(chain, (gpointer)rank);
        rank = (double)sender.time_ns >= PASSED_SHARE * late_ns
                   ? record__find_rank(record, sender.rank)
                   : NULL;
    }
    return chain;
}
