/* Chooses the few words of a buffer that are worth a watchpoint. */
#include "buffers/state.h"

#define GOLDEN_SECTION 0.618
/* Enough to try every byte of a buffer that the watchpoints could cover. */
#define MAX_TRIES (WATCHPOINTS * sizeof(u64))

struct block watched_words__at(s64 address, struct block block)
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
    struct block word = watched_words__at(address, block);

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
void watched_words__choose(struct buffer *buffer)
{
    u64 granule = buffer->memory->granule, count = buffer->memory->bytes / granule;
    u64 roaming = roaming_index(buffer->turn, count);

    buffer->word_count = 0;
    choose(buffer, buffer->site->changed_offset);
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
