/* The buffers that are in flight. */
#include "buffers/state.h"

#define MAX_POST_SITES 4096
/* Send buffers beyond this, over all ranks, are remembered by digests. */
#define COPY_BUDGET_BYTES (16ULL << 20)
#define ALWAYS_COPIED_BYTES 256

static u64 kept_bytes;

static gint by_start(gconstpointer left_data, gconstpointer right_data,
                     gpointer unused G_GNUC_UNUSED)
{
    const struct buffer *left = left_data, *right = right_data;

    return (left->memory->low > right->memory->low) - (left->memory->low < right->memory->low);
}

static gint best_first(gconstpointer left_data, gconstpointer right_data,
                       gpointer unused G_GNUC_UNUSED)
{
    const struct buffer *left = left_data, *right = right_data;

    return (left->priority < right->priority) - (left->priority > right->priority);
}

/* Past the limit, places share one. */
static struct post_site *post_site_of(struct checker *checker, const struct buffer *buffer)
{
    GHashTable *post_sites = checker->post_sites[buffer->use];
    gpointer place = GSIZE_TO_POINTER(buffer->operation->posted.place);
    struct post_site *site;

    if (g_hash_table_size(post_sites) >= MAX_POST_SITES &&
        !g_hash_table_contains(post_sites, place))
        place = NULL;
    site = g_hash_table_lookup(post_sites, place);
    if (!site) {
        site = g_new(struct post_site, 1);
        *site = (struct post_site){.changed_offset = NO_OFFSET};
        g_hash_table_insert(post_sites, place, site);
    }
    return site;
}

/*
 * First a buffer that was seen to change, then receives, which have no other check of their
 * contents. Chance decides among equals, so that each gets its turn over many iterations.
 */
static u64 priority_of(const struct checker *checker, const struct buffer *buffer)
{
    struct block changed = {(s64)buffer->site->changed_address, 1}, found;
    u64 rank = footprint__find(buffer->memory, changed, &found) ? 2 : buffer->use == USE_WRITE;
    u64 chance = checker->coverage->buffers * 0x9e3779b97f4a7c15ULL;

    return rank << 32 | (chance ^ chance >> 29) * 0xbf58476d1ce4e5b9ULL >> 32;
}

static void remember_contents(struct checker *checker, struct buffer *buffer)
{
    u64 room = COPY_BUDGET_BYTES - MIN(kept_bytes, COPY_BUDGET_BYTES);

    buffer->contents =
        contents__new(checker->mpi.pid, buffer->memory, MAX(room / 2, ALWAYS_COPIED_BYTES),
                      buffer->site->changed_offset);
    if (buffer->contents) {
        kept_bytes += contents__kept_bytes(buffer->contents);
        checker->compared_count++;
    }
}

static void widen_hull(struct checker *checker, const struct footprint *memory)
{
    struct block *hull = &checker->hull;
    s64 low = memory->low, high = memory->high;

    if (checker->pending_count) {
        low = MIN(low, hull->start);
        high = MAX(high, hull->start + hull->length);
    }
    *hull = (struct block){low, high - low};
}

void pending__add(struct checker *checker, struct buffer *buffer, const struct note *note)
{
    const struct footprint *memory = buffer->memory;
    GSequence **class =
        &checker->by_address[buffer->use][g_bit_storage(memory->high - memory->low)];

    if (!*class)
        *class = g_sequence_new(NULL);
    buffer->site = post_site_of(checker, buffer);
    buffer->turn = buffer->site->turns++;
    buffer->priority = priority_of(checker, buffer);
    buffer->by_address = g_sequence_insert_sorted(*class, buffer, by_start, NULL);
    buffer->by_priority = g_sequence_insert_sorted(checker->by_priority, buffer, best_first, NULL);
    buffer->owner = owner_frames__find(checker, note, memory->low);
    buffer->fault_count = 0;
    widen_hull(checker, memory);
    checker->pending_count++;
    checker->setup.host->watch_buffer(checker, buffer);
    if (buffer->use == USE_READ)
        remember_contents(checker, buffer);
}

void pending__remove(struct checker *checker, struct buffer *buffer)
{
    if (!buffer->by_address)
        return;
    g_clear_pointer(&buffer->by_address, g_sequence_remove);
    g_clear_pointer(&buffer->by_priority, g_sequence_remove);
    owner_frames__release(checker, g_steal_pointer(&buffer->owner));
    checker->pending_count--;
    checker->setup.host->unwatch_buffer(checker, buffer);
    if (buffer->contents) {
        kept_bytes -= contents__kept_bytes(buffer->contents);
        checker->compared_count--;
        g_clear_pointer(&buffer->contents, contents__free);
    }
}

GPtrArray *pending__near(const struct checker *checker, enum use use, struct block range)
{
    GPtrArray *found = g_ptr_array_new();
    s64 end = footprint__offset(range.start, 1, range.length);

    for (int class = 0; class < SPAN_CLASSES; class ++) {
        GSequence *buffers = checker->by_address[use][class];

        if (!buffers)
            continue;

        struct footprint lowest = {.low = footprint__offset(range.start, -1, 1LL << class)};

        for (GSequenceIter *item =
                 g_sequence_search(buffers, &(struct buffer){.memory = &lowest}, by_start, NULL);
             !g_sequence_iter_is_end(item); item = g_sequence_iter_next(item)) {
            struct buffer *buffer = g_sequence_get(item);

            if (buffer->memory->low >= end)
                break;
            if (buffer->memory->high > range.start)
                g_ptr_array_add(found, buffer);
        }
    }
    return found;
}

void pending__compare(struct checker *checker, struct buffer *buffer, const struct note *note)
{
    struct fault fault = {.kind = FAULT_SEND_CHANGED, .call = {note->function, note->place}};
    enum comparison result;
    struct block block;
    u64 offset;

    if (!buffer->contents)
        return;
    result = contents__compare(buffer->contents, checker->mpi.pid, buffer->memory, &offset);
    if (result == CONTENTS_UNREADABLE || !checker__is_in_step(checker))
        return;
    checker->coverage->compared_buffers++;
    checker->coverage->compared_bytes += buffer->bytes;
    /* A store or a call that was caught in the act is the better finding. */
    if (result == CONTENTS_SAME || buffer->fault_count)
        return;
    buffer->site->changed_offset = offset;
    buffer->site->changed_address = footprint__address(buffer->memory, offset, &block);
    checker__report(checker, buffer, &fault);
}

static void publish_span(struct buffer_filter *filter, unsigned index, s64 start, s64 end)
{
    filter->spans[index].start = start;
    filter->spans[index].end = end;
}

void pending__publish(struct checker *checker)
{
    struct buffer_filter *filter = checker->filter;
    GSequenceIter *item = g_sequence_get_begin_iter(checker->by_priority);
    unsigned count;
    bool fits;

    /* The hull covers for the other spans while they change under a running thread. */
    publish_span(filter, 0, checker->hull.start, checker->hull.start + checker->hull.length);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    count = windows__publish(checker, 1);
    fits = count + checker->pending_count <= FILTER_SPANS;
    for (; fits && !g_sequence_iter_is_end(item); item = g_sequence_iter_next(item)) {
        const struct buffer *buffer = g_sequence_get(item);

        publish_span(filter, count++, buffer->memory->low, buffer->memory->high);
    }
    __atomic_store_n(&filter->span_count, count, __ATOMIC_SEQ_CST);
    if (fits)
        publish_span(filter, 0, 0, 0);
    filter->any_pending = g_hash_table_size(checker->operations) || checker->exposures->len ||
                          g_hash_table_size(checker->unflushed);
    filter->holds_entries = checker->owners->len > 0;
    /* With several pending, one that completes leaves watchpoints for the others. */
    filter->holds_returns = checker->owners->len || checker->compared_count ||
                            checker->large_watched_count || checker->words_are_stale ||
                            checker->pending_count > 1;
}
