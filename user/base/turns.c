#include "base/turns.h"

#include <math.h>

#include "base/clock.h"

#define MEMORY_NS (2.0 * SECOND_NS)
#define URGENCY_NS (250.0 * MILLISECOND_NS)

struct user {
    GQueue urgent, others; /* struct turn */
    double had_ns;
};

struct turns {
    GHashTable *users; /* by uid */
    u64 faded_ns;
    guint source;
};

static void free_turn(gpointer data)
{
    g_autofree struct turn *turn = data;

    if (turn->free_data)
        turn->free_data(turn->data);
}

static void free_user(gpointer data)
{
    g_autofree struct user *user = data;

    g_queue_clear_full(&user->urgent, free_turn);
    g_queue_clear_full(&user->others, free_turn);
}

struct turns *turns__new(void)
{
    struct turns *turns = g_new0(struct turns, 1);

    turns->users = g_hash_table_new_full(NULL, NULL, NULL, free_user);
    return turns;
}

void turns__free(struct turns *turns)
{
    g_clear_handle_id(&turns->source, g_source_remove);
    g_hash_table_unref(turns->users);
    g_free(turns);
}

static double standing_ns(const struct user *user)
{
    return user->had_ns - (user->urgent.length ? URGENCY_NS : 0);
}

/* Lets the past fade too. NULL if nobody waits. */
static struct user *choose_user(struct turns *turns, u64 now_ns)
{
    double kept = exp(-(double)(now_ns - turns->faded_ns) / MEMORY_NS);
    struct user *user, *chosen = NULL;
    GHashTableIter users;

    turns->faded_ns = now_ns;
    g_hash_table_iter_init(&users, turns->users);
    while (g_hash_table_iter_next(&users, NULL, (gpointer *)&user)) {
        user->had_ns *= kept;
        if (user->urgent.length || user->others.length)
            chosen = chosen && standing_ns(chosen) <= standing_ns(user) ? chosen : user;
        else if (user->had_ns < 1)
            g_hash_table_iter_remove(&users);
    }
    return chosen;
}

static gboolean take_next(gpointer data)
{
    struct turns *turns = data;
    u64 began_ns = clock__now_ns();
    struct user *user = choose_user(turns, began_ns);

    if (!user) {
        turns->source = 0;
        return G_SOURCE_REMOVE;
    }

    struct turn *turn = g_queue_pop_head(user->urgent.length ? &user->urgent : &user->others);

    turn->take(turn->subject, turn->data);
    free_turn(turn);
    user->had_ns += (double)(clock__now_ns() - began_ns);
    return G_SOURCE_CONTINUE;
}

void turns__add(struct turns *turns, uid_t uid, struct turn turn)
{
    struct user *user = g_hash_table_lookup(turns->users, GUINT_TO_POINTER(uid));

    if (!user) {
        user = g_new0(struct user, 1);
        g_hash_table_insert(turns->users, GUINT_TO_POINTER(uid), user);
    }
    g_queue_push_tail(turn.is_urgent ? &user->urgent : &user->others,
                      g_memdup2(&turn, sizeof(turn)));
    turns->source = turns->source ?: g_idle_add_full(G_PRIORITY_DEFAULT, take_next, turns, NULL);
}

static void cancel_in(GQueue *queue, const void *subject)
{
    for (GList *item = queue->head, *next; item; item = next) {
        next = item->next;
        if (((struct turn *)item->data)->subject == subject) {
            free_turn(item->data);
            g_queue_delete_link(queue, item);
        }
    }
}

void turns__cancel(struct turns *turns, const void *subject)
{
    GHashTableIter users;
    struct user *user;

    g_hash_table_iter_init(&users, turns->users);
    while (g_hash_table_iter_next(&users, NULL, (gpointer *)&user)) {
        cancel_in(&user->urgent, subject);
        cancel_in(&user->others, subject);
    }
}

unsigned turns__waiting(const struct turns *turns, uid_t uid)
{
    const struct user *user = g_hash_table_lookup(turns->users, GUINT_TO_POINTER(uid));

    return user ? user->others.length : 0;
}
