/*
 * The counts alone prove that messages to a rank were left over. To find their lines, as many as
 * possible are paired with receives that could have taken them: a maximum flow. The suspects are
 * the sends that some such pairing leaves out.
 */
#include "record/unreceived.h"

#include "bpf/shared/route_types.h"

#define MAX_PAIRS_TRIED (1 << 20)

struct end {
    struct rank *rank;
    const struct route *route;
    s32 sender;
    u64 unpaired;
    guint group; /* of suspects, from 1 */
    gssize from; /* in a search: the end on the other side that led here, or one of these two */
};

enum {
    UNREACHED = -1,
    START = -2
};

/* Sends to one rank, and its receives. */
struct pairing {
    struct end *sends, *receives;
    gsize send_count, receive_count;
    u64 *paired; /* by send and receive */
    s32 receiver;
    bool is_error;
};

static bool has_one_tag(u64 tags)
{
    return (u32)(tags >> 32) == (u32)~tags;
}

static bool may_take(const struct end *receive, const struct end *send)
{
    const struct route *a = receive->route, *b = send->route;
    u64 common = a->tags & b->tags;

    return (receive->sender < 0 || receive->sender == send->sender) &&
           (!a->comm_id || !b->comm_id || a->comm_id == b->comm_id) &&
           (u32)(common | common >> 32) == G_MAXUINT32;
}

static u64 *paired(const struct pairing *pairing, gsize send, gsize receive)
{
    return &pairing->paired[send * pairing->receive_count + receive];
}

/* Marks what the send could push aside, until it finds a receive with room. Returns that, or -1. */
static gssize search(const struct pairing *pairing, gsize start)
{
    g_autofree gsize *queue = g_new(gsize, pairing->send_count);
    gsize length = 1;

    for (gsize i = 0; i < pairing->send_count; i++)
        pairing->sends[i].from = i == start ? START : UNREACHED;
    for (gsize i = 0; i < pairing->receive_count; i++)
        pairing->receives[i].from = UNREACHED;
    queue[0] = start;
    for (gsize next = 0; next < length; next++) {
        for (gsize r = 0; r < pairing->receive_count; r++) {
            struct end *receive = &pairing->receives[r];

            if (receive->from != UNREACHED || !may_take(receive, &pairing->sends[queue[next]]))
                continue;
            receive->from = (gssize)queue[next];
            if (receive->unpaired)
                return (gssize)r;
            for (gsize s = 0; s < pairing->send_count; s++) {
                if (pairing->sends[s].from == UNREACHED && *paired(pairing, s, r)) {
                    pairing->sends[s].from = (gssize)r;
                    queue[length++] = s;
                }
            }
        }
    }
    return -1;
}

static void pair_along(const struct pairing *pairing, gsize start, gssize last)
{
    struct end *sends = pairing->sends, *receives = pairing->receives;
    u64 count = MIN(sends[start].unpaired, receives[last].unpaired);

    for (gssize s = receives[last].from; sends[s].from != START; s = receives[sends[s].from].from)
        count = MIN(count, *paired(pairing, s, sends[s].from));
    sends[start].unpaired -= count;
    receives[last].unpaired -= count;
    for (gssize r = last; r != START; r = sends[receives[r].from].from) {
        gssize s = receives[r].from;

        *paired(pairing, s, r) += count;
        if (sends[s].from != START)
            *paired(pairing, s, sends[s].from) -= count;
    }
}

static void report(const struct pairing *pairing, const struct end *send, u64 count,
                   bool is_certain, u64 among)
{
    g_autoptr(GString) detail = g_string_new(NULL);

    if (!is_certain)
        g_string_printf(detail, "%" G_GUINT64_FORMAT " left over in all; ", (guint64)among);
    g_string_append_printf(detail, "from rank %d to rank %d", send->sender, pairing->receiver);
    if (has_one_tag(send->route->tags))
        g_string_append_printf(detail, ", tag %u", (u32)send->route->tags);

    struct finding finding = {
        .kind = g_intern_static_string(is_certain ? "message_never_received"
                                                  : "message_perhaps_never_received"),
        .is_error = pairing->is_error,
        .call = send->route->call,
        .stack = send->route->stack,
        .count = count,
        .detail = g_intern_string(detail->str),
    };

    if (count)
        g_array_append_val(send->rank->findings, finding);
}

static int compare_latest_first(gconstpointer left, gconstpointer right)
{
    u64 a = (*(struct end *const *)left)->route->last_ns;
    u64 b = (*(struct end *const *)right)->route->last_ns;

    return (a < b) - (a > b);
}

/* Messages with one sender, communicator and tag cannot overtake each other. */
static bool arrive_in_order(const GPtrArray *suspects)
{
    const struct end *first = suspects->pdata[0];

    FOR_EACH (const struct end, send, suspects)
        if (send->sender != first->sender || send->route->comm_id != first->route->comm_id ||
            send->route->tags != first->route->tags || !send->route->last_ns)
            return false;
    return first->route->comm_id && has_one_tag(first->route->tags);
}

/* Leaves in each suspect's unpaired how many of its messages are certain to be among those left. */
static void find_certain(GPtrArray *suspects, u64 left)
{
    struct end **sends = (struct end **)suspects->pdata;
    u64 all = 0;

    FOR_EACH (struct end, send, suspects)
        all = capped_sum(all, send->route->messages);
    FOR_EACH (struct end, send, suspects)
        send->unpaired = left - MIN(left, all - send->route->messages);
    if (!arrive_in_order(suspects))
        return;
    g_ptr_array_sort(suspects, compare_latest_first);
    for (guint i = 0; i < suspects->len && left; i++) {
        const struct route *route = sends[i]->route;
        u64 next_ns = i + 1 < suspects->len ? sends[i + 1]->route->last_ns : 0;

        if (route->first_ns <= next_ns) {
            sends[i]->unpaired = MAX(sends[i]->unpaired, (u64)(route->last_ns > next_ns));
            return;
        }
        sends[i]->unpaired = MIN(left, route->messages);
        left -= sends[i]->unpaired;
    }
}

static void report_group(const struct pairing *pairing, guint group, u64 left)
{
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();

    for (gsize s = 0; s < pairing->send_count; s++) {
        if (pairing->sends[s].group == group) {
            g_ptr_array_add(suspects, &pairing->sends[s]);
            left = capped_sum(left, pairing->sends[s].unpaired);
        }
    }
    if (!suspects->len)
        return;
    find_certain(suspects, left);
    FOR_EACH (struct end, send, suspects) {
        report(pairing, send, send->unpaired, true, 0);
        left -= MIN(left, send->unpaired);
    }
    FOR_EACH (struct end, send, suspects)
        report(pairing, send, MIN(left, send->route->messages - send->unpaired), false, left);
}

static void join_reached(const struct pairing *pairing, guint group)
{
    struct end *sends = pairing->sends;

    for (gsize s = 0; s < pairing->send_count; s++) {
        guint earlier = sends[s].group;

        if (sends[s].from == UNREACHED)
            continue;
        for (gsize i = 0; earlier && earlier != group && i < pairing->send_count; i++)
            sends[i].group = sends[i].group == earlier ? group : sends[i].group;
        sends[s].group = group;
    }
}

/* surplus is what the counts alone have proven. */
static void blame(struct pairing pairing, u64 surplus)
{
    guint groups = 0;

    if (pairing.send_count * pairing.receive_count > MAX_PAIRS_TRIED) {
        for (gsize s = 0; s < pairing.send_count; s++)
            pairing.sends[s] = (struct end){pairing.sends[s].rank, pairing.sends[s].route,
                                            pairing.sends[s].sender, .group = 1};
        report_group(&pairing, 1, surplus);
        return;
    }

    g_autofree u64 *flows = g_new0(u64, pairing.send_count * pairing.receive_count + 1);

    pairing.paired = flows;
    for (gsize s = 0; s < pairing.send_count; s++)
        for (gssize r; pairing.sends[s].unpaired && (r = search(&pairing, s)) >= 0;)
            pair_along(&pairing, s, r);
    for (gsize s = 0; s < pairing.send_count; s++) {
        if (pairing.sends[s].unpaired && search(&pairing, s) < 0)
            join_reached(&pairing, ++groups);
    }
    for (guint group = 1; group <= groups; group++)
        report_group(&pairing, group, 0);
}

static int compare_senders(gconstpointer left, gconstpointer right)
{
    s32 a = ((const struct end *)left)->sender, b = ((const struct end *)right)->sender;

    return (a > b) - (a < b);
}

/* Moves past the ends that have senders up to this one, and returns its messages. */
static u64 skip_sender(const GArray *ends, guint *at, s32 sender, guint *first)
{
    u64 messages = 0;

    while (*at < ends->len && g_array_index(ends, struct end, *at).sender < sender)
        ++*at;
    for (*first = *at; *at < ends->len && g_array_index(ends, struct end, *at).sender == sender;
         ++*at)
        messages = capped_sum(messages, g_array_index(ends, struct end, *at).unpaired);
    return messages;
}

static void check_receiver(struct rank *rank, GArray *sends, bool is_error)
{
    g_autoptr(GArray) receives = g_array_sized_new(FALSE, FALSE, sizeof(struct end), 1);
    guint s = 0, r = 0, first_send, first_receive;
    u64 surplus = 0, wildcards;

    FOR_EACH_ELEMENT (struct route, route, rank->receives)
        g_array_append_vals(receives,
                            &(struct end){rank, route, route->peer < 0 ? RANK_ANY : route->peer,
                                          route->messages, 0, 0},
                            1);
    g_array_sort(receives, compare_senders);

    struct end *all_sends = (void *)sends->data, *all_receives = (void *)receives->data;

    wildcards = skip_sender(receives, &r, RANK_ANY, &first_receive);
    while (s < sends->len) {
        s32 sender = all_sends[s].sender;
        u64 sent = skip_sender(sends, &s, sender, &first_send);
        u64 received = skip_sender(receives, &r, sender, &first_receive);

        surplus = capped_sum(surplus, sent - MIN(received, sent));
        if (sent > received && !wildcards)
            blame((struct pairing){all_sends + first_send, all_receives + first_receive,
                                   s - first_send, r - first_receive, NULL, rank->rank, is_error},
                  sent - received);
    }
    if (wildcards && surplus > wildcards)
        blame((struct pairing){all_sends, all_receives, sends->len, receives->len, NULL, rank->rank,
                               is_error},
              surplus - wildcards);
}

static void check_ranks(struct record *record)
{
    g_autoptr(GPtrArray) sends_to = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

    for (guint i = 0; i < record->size; i++)
        g_ptr_array_add(sends_to, g_array_new(FALSE, FALSE, sizeof(struct end)));
    FOR_EACH (struct rank, rank, record->ranks)
        FOR_EACH_ELEMENT (struct route, route, rank->sends)
            if ((u32)route->peer < record->size)
                g_array_append_vals(sends_to->pdata[route->peer],
                                    &(struct end){rank, route, rank->rank, route->messages, 0, 0},
                                    1);
    for (guint i = 0; i < record->size; i++)
        check_receiver(record->ranks->pdata[i], sends_to->pdata[i], record->leaks_listed);
}

const char *unreceived__obstacle(const struct record *record)
{
    if (record->serial)
        return NULL;
    if (record->ranks->len != record->size)
        return "the records of some ranks are missing";
    if (!record__is_complete(record))
        return "not every rank was seen from MPI_Init to the end of MPI_Finalize";
    FOR_EACH (const struct rank, rank, record->ranks)
        if (!rank->routes_are_whole)
            return "not every send and receive was counted";
    return NULL;
}

void unreceived__find(struct record *record)
{
    bool is_whole = true;

    if (record->serial || record->ranks->len != record->size)
        return;
    for (guint i = 0; i < record->size; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        is_whole &= rank->routes_are_whole && rank->rank == (s32)i;
    }
    if (is_whole && record__is_complete(record))
        check_ranks(record);
    FOR_EACH (struct rank, rank, record->ranks) {
        rank->routes_are_whole = is_whole;
        g_array_set_size(rank->sends, 0);
        g_array_set_size(rank->receives, 0);
    }
}
