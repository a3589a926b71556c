/* The memory that windows expose, which must last until they are freed. Accesses to it are legal.
 */
#include <string.h>

#include "base/loops.h"
#include "buffers/state.h"
#include "mpi/calls.h"

#define MAX_EXPOSURES 4096
#define MAX_SPANS (FILTER_SPANS / 2)

enum window_action {
    WINDOW_NONE,
    WINDOW_CREATE,
    WINDOW_ATTACH,
    WINDOW_DETACH,
};

struct exposure {
    u64 window, start, end;
    struct call_site made;
    struct owner_frame *owner;
};

static enum window_action action_of(unsigned function)
{
    const char *name = call_table[function].name;

    if (call_table[function].rule.class != CLASS_RMA)
        return WINDOW_NONE;
    if (!strcmp(name, "MPI_Win_create") || !strcmp(name, "MPI_Win_create_c"))
        return WINDOW_CREATE;
    if (!strcmp(name, "MPI_Win_attach"))
        return WINDOW_ATTACH;
    return strcmp(name, "MPI_Win_detach") ? WINDOW_NONE : WINDOW_DETACH;
}

bool windows__changes_memory(unsigned function)
{
    return action_of(function) != WINDOW_NONE;
}

static struct exposure *exposure_at(const struct checker *checker, guint index)
{
    return &g_array_index(checker->exposures, struct exposure, index);
}

static void drop(struct checker *checker, guint index)
{
    owner_frames__release(checker, exposure_at(checker, index)->owner);
    g_array_remove_index(checker->exposures, index);
}

static void expose(struct checker *checker, const struct note *note, u64 window, u64 start,
                   u64 bytes)
{
    if (!start || (s64)bytes <= 0 || start + bytes < start)
        return;
    if (checker->exposures->len == MAX_EXPOSURES) {
        checker__lose(checker, LOSS_BUFFER_ACCESSES);
        return;
    }

    struct exposure exposure = {window,
                                start,
                                start + bytes,
                                {note->function, note->place},
                                owner_frames__find(checker, note, start)};

    g_array_append_vals(checker->exposures, &exposure, 1);
}

void windows__take_return(struct checker *checker, const struct call_note *call)
{
    const u8 *at = call_table[call->note.function].rule.position;
    enum window_action action = action_of(call->note.function);
    u64 window = mpi_process__handle(&checker->mpi, call->args[at[ROLE_WIN]]);

    if (action == WINDOW_CREATE &&
        memory__read(checker->mpi.pid, call->args[at[ROLE_MADE]], &window,
                     MIN(checker->mpi.layout->handle_bytes, sizeof(window))))
        expose(checker, &call->note, window, call->args[1], call->args[2]);
    if (action == WINDOW_ATTACH)
        expose(checker, &call->note, window, call->args[2], call->args[3]);
    for (guint i = checker->exposures->len; action == WINDOW_DETACH && i-- > 0;) {
        if (exposure_at(checker, i)->window == window &&
            exposure_at(checker, i)->start == call->args[2])
            drop(checker, i);
    }
}

static void report(struct checker *checker, struct fault *fault, enum fault_kind kind,
                   struct call_site origin)
{
    u64 earlier_kind = fault->kind;

    fault->kind = kind;
    fault->origin = origin;
    if (checker__is_in_step(checker) && !faults__count(checker->faults, fault))
        checker__lose(checker, LOSS_FINDINGS);
    fault->kind = earlier_kind;
}

void windows__take_write(struct checker *checker, const struct operation *operation)
{
    gpointer window = GSIZE_TO_POINTER(operation->keys[BY_WINDOW]);

    if (!window || call_table[operation->posted.function].rule.transfer != TRANSFER_RMA ||
        !operation->buffers[USE_READ].bytes)
        return;

    GHashTable *targets = g_hash_table_lookup(checker->unflushed, window);

    if (!targets) {
        targets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(checker->unflushed, window, targets);
    }
    g_hash_table_insert(targets, GINT_TO_POINTER(operation->target),
                        g_memdup2(&operation->posted, sizeof(operation->posted)));
}

void windows__take_synchronization(struct checker *checker, u64 window,
                                   const struct call_note *call)
{
    GHashTable *targets = g_hash_table_lookup(checker->unflushed, GSIZE_TO_POINTER(window));
    u8 target_at = call_table[call->note.function].rule.position[ROLE_DEST];

    if (!targets || strstr(call_table[call->note.function].name, "_flush_local"))
        return;
    if (target_at)
        g_hash_table_remove(targets, GINT_TO_POINTER((s32)call->args[target_at]));
    if (!target_at || !g_hash_table_size(targets))
        g_hash_table_remove(checker->unflushed, GSIZE_TO_POINTER(window));
}

/* On entry: the library may not survive the call, and an attribute's callback may free the memory.
 */
void windows__take_free(struct checker *checker, const struct call_note *call)
{
    const GQueue *queue =
        g_hash_table_lookup(checker->indexes[BY_WINDOW], GSIZE_TO_POINTER(call->freed));
    struct fault fault = {.call = {call->note.function, call->note.place}};
    GHashTable *targets = g_hash_table_lookup(checker->unflushed, GSIZE_TO_POINTER(call->freed));
    g_autoptr(GList) written = targets ? g_hash_table_get_keys(targets) : NULL;

    for (const GList *link = written; link; link = link->next)
        report(checker, &fault, FAULT_WINDOW_ACTIVE,
               *(const struct call_site *)g_hash_table_lookup(targets, link->data));
    for (const GList *link = queue ? queue->head : NULL; link; link = link->next) {
        const struct operation *operation = link->data;

        if (operation->buffers[USE_READ].bytes || operation->buffers[USE_WRITE].bytes)
            report(checker, &fault, FAULT_WINDOW_ACTIVE, operation->posted);
    }
    for (guint i = checker->exposures->len; i-- > 0;) {
        if (exposure_at(checker, i)->window == call->freed)
            drop(checker, i);
    }
}

static bool meets(const struct exposure *exposure, struct block range)
{
    return (u64)range.start < exposure->end &&
           exposure->start < (u64)range.start + (u64)range.length;
}

bool windows__meet(const struct checker *checker, struct block range)
{
    FOR_EACH_ELEMENT (struct exposure, exposure, checker->exposures)
        if (meets(exposure, range))
            return true;
    return false;
}

void windows__release(struct checker *checker, struct block range, struct fault *fault)
{
    for (guint i = checker->exposures->len; i-- > 0;) {
        if (meets(exposure_at(checker, i), range)) {
            report(checker, fault, FAULT_WINDOW_FREED, exposure_at(checker, i)->made);
            drop(checker, i);
        }
    }
}

void windows__evict(struct checker *checker, const struct owner_frame *owner, struct fault *fault)
{
    for (guint i = checker->exposures->len; i-- > 0;) {
        if (exposure_at(checker, i)->owner == owner) {
            report(checker, fault, FAULT_WINDOW_FRAME_RETURNED, exposure_at(checker, i)->made);
            drop(checker, i);
        }
    }
}

void windows__forget_all(struct checker *checker)
{
    g_hash_table_remove_all(checker->unflushed);
    while (checker->exposures->len)
        drop(checker, checker->exposures->len - 1);
}

unsigned windows__publish(struct checker *checker, unsigned first)
{
    guint count = MIN(checker->exposures->len, MAX_SPANS);

    for (guint span = 0; span < count; span++) {
        u64 start = exposure_at(checker, span)->start, end = exposure_at(checker, span)->end;

        for (guint i = count; span == count - 1 && i < checker->exposures->len; i++) {
            start = MIN(start, exposure_at(checker, i)->start);
            end = MAX(end, exposure_at(checker, i)->end);
        }
        checker->filter->spans[first + span].start = start;
        checker->filter->spans[first + span].end = end;
    }
    return first + count;
}

GArray *windows__new_list(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct exposure));
}
