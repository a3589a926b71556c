#include "record/record.h"

#define COMMANDS_NAMED 4

void rank__add_loss(struct rank *rank, const char *kind, u64 count)
{
    struct loss added = {g_intern_string(kind), count};

    if (count == 0)
        return;
    FOR_EACH_ELEMENT (struct loss, loss, rank->losses) {
        if (loss->kind == added.kind) {
            loss->count += count;
            return;
        }
    }
    g_array_append_val(rank->losses, added);
}

bool rank__has_lost(const struct rank *rank, const char *kind)
{
    FOR_EACH_ELEMENT (struct loss, loss, rank->losses)
        if (loss->count && !g_strcmp0(loss->kind, kind))
            return true;
    return false;
}

void rank__mark_counters(struct rank *rank)
{
    bool lost = rank__has_lost(rank, "counter_readings") || rank__has_lost(rank, "counter_table") ||
                rank__has_lost(rank, "counter_budget") || rank__has_lost(rank, LOSS_GAPS);

    FOR_EACH_ELEMENT (struct counter, counter, rank->counters)
        counter->lost_readings = lost;
    FOR_EACH_ELEMENT (struct region, region, rank->regions)
        FOR_EACH_ELEMENT (struct counter, counter, region->counters)
            counter->lost_readings = lost || rank->by_agent;
}

u64 rank__own_ns(const struct rank *rank)
{
    return rank->wall_ns - MIN(rank->tracing_ns, rank->wall_ns);
}

bool rank__began_finalize(const struct rank *rank)
{
    return rank->began_finalize || rank->saw_finalize ||
           !g_strcmp0(rank->open_call.name, "MPI_Finalize");
}

static int compare_to_rank(const void *number, const void *element)
{
    s32 a = *(const s32 *)number, b = (*(const struct rank *const *)element)->rank;

    return (a > b) - (a < b);
}

const struct rank *record__find_rank(const struct record *record, s32 number)
{
    const struct rank *const *found = bsearch(&number, record->ranks->pdata, record->ranks->len,
                                              sizeof(gpointer), compare_to_rank);

    return found && number >= 0 ? *found : NULL;
}

void record__add_rank(struct record *record, struct rank *rank)
{
    guint place = record->ranks->len;

    while (place > 0 && ((struct rank *)record->ranks->pdata[place - 1])->rank > rank->rank)
        place--;
    g_ptr_array_insert(record->ranks, (gint)place, rank);
}

static int compare_ranks(gconstpointer left, gconstpointer right)
{
    const struct rank *a = *(struct rank *const *)left, *b = *(struct rank *const *)right;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

void record__sort_ranks(struct record *record)
{
    g_ptr_array_sort(record->ranks, compare_ranks);
}

void record__join_commands(struct record *record)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new();

    for (guint i = 0; i < record->ranks->len && commands->len <= COMMANDS_NAMED; i++) {
        const struct rank *first = record->ranks->pdata[0], *rank = record->ranks->pdata[i];
        const char *command = first->command ? rank->command : rank->program;

        if (command && !g_ptr_array_find(commands, command, NULL))
            g_ptr_array_add(commands, commands->len < COMMANDS_NAMED ? (char *)command : "…");
    }
    if (commands->len < 2)
        return;
    g_ptr_array_add(commands, NULL);

    g_autofree char *joined = g_strjoinv(" : ", (char **)commands->pdata);

    record->command = g_intern_string(joined);
}

void record__add_note(struct record *record, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *note = g_intern_string(text);

    if (!g_ptr_array_find(record->notes, note, NULL))
        g_ptr_array_add(record->notes, (gpointer)note);
}

GArray *rank_ranges__new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct rank_range));
}

void rank_ranges__add(GArray *ranges, s32 rank)
{
    struct rank_range added = {rank, rank};
    struct rank_range *last =
        ranges->len ? &g_array_index(ranges, struct rank_range, ranges->len - 1) : NULL;

    if (rank < 0)
        return;
    if (last && added.first <= last->last + 1)
        last->last = added.last;
    else
        g_array_append_val(ranges, added);
}

bool rank_ranges__contain(const GArray *ranges, s32 rank)
{
    FOR_EACH_ELEMENT (struct rank_range, range, ranges)
        if (range->first <= (u32)rank && (u32)rank <= range->last)
            return true;
    return false;
}

GArray *record__missing_ranks(const struct record *record)
{
    GArray *missing = rank_ranges__new();
    u32 next = 0;

    FOR_EACH (const struct rank, rank, record->ranks) {
        if (rank->rank < 0 || (u32)rank->rank >= record->size)
            continue;
        if ((u32)rank->rank > next)
            g_array_append_vals(missing, &(struct rank_range){next, rank->rank - 1}, 1);
        next = rank->rank + 1;
    }
    if (next < record->size)
        g_array_append_vals(missing, &(struct rank_range){next, record->size - 1}, 1);
    return missing;
}

bool record__is_complete(const struct record *record)
{
    g_autoptr(GArray) missing = record__missing_ranks(record);

    FOR_EACH (const struct rank, rank, record->ranks)
        if (record->serial
                ? rank->end != END_EXITED
                : !rank->saw_init || !rank->saw_finalize || rank__has_lost(rank, LOSS_GAPS))
            return false;
    return record->size > 0 && missing->len == 0;
}
