/* Decides which few words the hardware watches. */
#include "base/clock.h"
#include "buffers/state.h"
#include "buffers/watches.h"

#define GOLDEN_SECTION 0.618
#define TURNS_BEFORE_REST 16
#define LONGEST_REST_POSTS 128
#define LONGEST_REST_NS (50 * MILLISECOND_NS)
/* A rank needs no rest while its large receives keep this pace, or are only so many ahead of it. */
#define PACE_NS (10 * MILLISECOND_NS)
#define BURST_POSTS 128
/* Enough to try every byte of a buffer that the watchpoints could cover. */
#define MAX_TRIES (WATCHPOINTS * sizeof(u64))

struct block watchpoint_policy__word_at(s64 address, struct block block)
{
    struct block word = {.length = 2 * sizeof(u64)};

    do {
        word.length /= 2;
        word.start = address & -word.length;
    } while (word.start < block.start || word.start + word.length > block.start + block.length);
    return word;
}

static void choose(struct buffer *buffer, u64 offset)
{
    struct block block;

    if (buffer->word_count == WATCHPOINTS || offset >= buffer->memory->bytes)
        return;

    s64 address = footprint__address(buffer->memory, offset, &block);
    struct block word = watchpoint_policy__word_at(address, block);

    for (unsigned i = 0; i < buffer->word_count; i++) {
        if (buffer->words[i].start == word.start)
            return;
    }
    buffer->words[buffer->word_count++] = word;
}

static bool are_coprime(u64 left, u64 right)
{
    while (right) {
        u64 rest = left % right;

        left = right;
        right = rest;
    }
    return left == 1;
}

/* From the middle, in strides that spread evenly and reach each of count places in count turns. */
static u64 roaming_index(u64 turn, u64 count)
{
    u64 stride = (u64)((double)count * GOLDEN_SECTION) | 1;

    while (!are_coprime(stride, count))
        stride++;
    /* Each pass starts one further on, or a word that is used on odd turns would skip half. */
    return (u64)((count / 2 + (unsigned __int128)turn * stride + turn / count) % count);
}

/*
 * Most faults touch a buffer's first or last word. Two more roam from turn to turn, and on some
 * turns they come first, for a buffer that has to share the watchpoints.
 */
void watchpoint_policy__choose_words(struct buffer *buffer)
{
    u64 granule = buffer->memory->granule, count = buffer->memory->bytes / granule;
    u64 roaming = roaming_index(buffer->turn, count);

    buffer->word_count = 0;
    choose(buffer, buffer->habit->changed_offset);
    if (buffer->turn % 4 == 3)
        choose(buffer, roaming * granule);
    choose(buffer, 0);
    if (buffer->turn % 2)
        choose(buffer, roaming * granule);
    choose(buffer, buffer->memory->bytes - 1);
    choose(buffer, roaming * granule);
    for (u64 i = 0; i < MIN(count, MAX_TRIES); i++)
        choose(buffer, (roaming + count / 2 + i) % count * granule);
}

/* Counts one more large receive. */
static bool outruns_pace(struct checker *checker, u64 now_ns)
{
    u64 due_ns = MAX(checker->paced_until_ns, now_ns) + PACE_NS;

    checker->paced_until_ns = MIN(due_ns, now_ns + BURST_POSTS * PACE_NS);
    return due_ns > checker->paced_until_ns;
}

/*
 * Watching costs up to half a millisecond for each post, in moving the watchpoints and in the
 * library's own hits. A rest of varying length keeps the watched posts out of step with the loop.
 */
void watchpoint_policy__plan_rest(struct checker *checker, const struct buffer *buffer)
{
    u64 place = buffer->operation->posted.place, now_ns = clock__now_ns();

    if (!buffer->by_address || buffer->bytes <= SMALL_BUFFER_BYTES ||
        checker->setup.watches_every_post)
        return;
    if (outruns_pace(checker, now_ns) && buffer->turn >= TURNS_BEFORE_REST &&
        !buffer->habit->faulted)
        checker->filter->rests[place % RESTS] = (struct rest){
            place, now_ns + LONGEST_REST_NS, g_random_int_range(0, LONGEST_REST_POSTS + 1)};
}

struct watchpoints *watchpoint_policy__watchpoints(struct checker *checker)
{
    if (!checker->watchpoints) {
        g_autoptr(GArray) threads = checker->setup.list_threads(checker->setup.context);

        checker->watchpoints =
            watchpoints__new(threads, checker->setup.watchpoint_program_fd, checker->filter->words);
        checker->coverage.watchpoint_problem = watchpoints__problem(checker->watchpoints);
    }
    return checker->watchpoints;
}

static unsigned enlist(struct buffer **chosen, unsigned count, struct buffer *buffer)
{
    for (unsigned i = 0; i < count; i++) {
        if (chosen[i] == buffer)
            return count;
    }
    if (count < WATCHPOINTS && buffer->by_address)
        chosen[count++] = buffer;
    return count;
}

/* What was posted last always has a place, so that an access on the very next line is caught. */
static unsigned choose_buffers(const struct checker *checker, struct buffer **chosen)
{
    GSequenceIter *item = g_sequence_get_begin_iter(checker->by_priority);
    unsigned count = 0;

    if (checker->newest) {
        count = enlist(chosen, count, &checker->newest->buffers[USE_WRITE]);
        count = enlist(chosen, count, &checker->newest->buffers[USE_READ]);
    }
    for (; count < WATCHPOINTS && !g_sequence_iter_is_end(item); item = g_sequence_iter_next(item))
        count = enlist(chosen, count, g_sequence_get(item));
    return count;
}

struct plan {
    struct armed_word words[WATCHPOINTS];
    unsigned count, room;
};

/* Returns NULL if there is no room. Two sends from one buffer share their watchpoints. */
static struct armed_word *plan_word(struct plan *plan, struct block word, enum use use)
{
    struct armed_word wanted = {
        .address = word.start, .bytes = word.length, .stores_only = use == USE_READ};

    for (struct armed_word *other = plan->words; other < plan->words + plan->count; other++) {
        if (other->address == wanted.address)
            return other->bytes == wanted.bytes && other->stores_only <= wanted.stores_only ? other
                                                                                            : NULL;
    }
    if (plan->count == plan->room)
        return NULL;
    plan->words[plan->count] = wanted;
    return &plan->words[plan->count++];
}

static void count_watched(struct checker *checker, struct buffer *buffer, unsigned index)
{
    struct buffer_coverage *coverage = &checker->coverage;

    if (buffer->words_watched >> index & 1)
        return;
    checker->large_watched_count += !buffer->words_watched && buffer->bytes > SMALL_BUFFER_BYTES;
    coverage->watched_buffers += !buffer->words_watched;
    coverage->watched_bytes += buffer->words[index].length;
    buffer->words_watched |= 1 << index;
}

void checker__place_watchpoints(struct checker *checker)
{
    const struct armed_word *planned[WATCHPOINTS][WATCHPOINTS] = {0};
    struct buffer *chosen[WATCHPOINTS];
    unsigned count = choose_buffers(checker, chosen);
    struct plan plan = {0};

    if (!checker->filter->on || (!count && !checker->watchpoints))
        return;
    plan.room = watchpoints__count(watchpoint_policy__watchpoints(checker));
    plan.count = watches__list_words(checker->watches, plan.words);
    for (unsigned index = 0; index < WATCHPOINTS; index++) {
        for (unsigned i = 0; i < count; i++) {
            if (index < chosen[i]->word_count)
                planned[i][index] = plan_word(&plan, chosen[i]->words[index], chosen[i]->use);
        }
    }
    watchpoints__arm(checker->watchpoints, plan.words, plan.count, !checker->words_are_stale);
    checker->words_are_stale = false;
    checker->was_aimed = true;
    for (unsigned i = 0; i < count; i++) {
        for (unsigned index = 0; index < WATCHPOINTS; index++) {
            if (planned[i][index] && planned[i][index]->address)
                count_watched(checker, chosen[i], index);
        }
    }
    pending__publish(checker);
}

bool checker__relax(struct checker *checker)
{
    bool is_busy = checker->was_aimed || checker->pending_count;

    checker->was_aimed = false;
    if (checker->watchpoints && !is_busy)
        watchpoints__disarm(checker->watchpoints, 0);
    return checker->watchpoints && is_busy;
}
