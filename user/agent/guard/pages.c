#include "agent/guard/pages.h"

#include "agent/guard/mappings.h"

/* Each can split a mapping in three, and the job needs its share of the kernel's 65,530. */
#define MAX_RANGES 16384
#define THREAD_BLOCK_BYTES 2560
#define SEQUENCE_AREA_BYTES 32

/* From glibc 2.35 on. NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern const long __rseq_offset __attribute__((weak));

struct range {
    u64 owner, start, end;
    u8 level, protection;
};

static struct range *ranges;
static u32 count, holders, exposed_threads;
static u64 removals;

bool pages__start(void)
{
    ranges = kernel__reserve(MAX_RANGES * sizeof(*ranges), PROT_READ | PROT_WRITE);
    return ranges != NULL;
}

static bool set_level(u64 start, u64 end, enum page_level level, int protection)
{
    int keys[] = {0, guard.read_only_key, guard.closed_key};
    int protections[] = {protection, protection & ~PROT_WRITE, PROT_NONE};

    return guard.key_rights ? !KERNEL(pkey_mprotect, start, end - start, protection, keys[level])
                            : !KERNEL(mprotect, start, end - start, protections[level]);
}

/* For a range that is not in the list: changes those of its pages that no other closes as far. */
static bool settle(const struct range *range, bool is_added)
{
    bool is_settled = true;

    for (u64 at = range->start, next; at < range->end && !holders; at = next) {
        enum page_level others = PAGE_OPEN;

        next = range->end;
        for (const struct range *other = ranges; other < ranges + count; other++) {
            u64 change = other->start > at ? other->start : other->end;

            if (other->start <= at && other->end > at && other->level > others)
                others = other->level;
            if (change > at && change < next)
                next = change;
        }
        if (others < range->level)
            is_settled &= set_level(at, next, is_added ? range->level : others, range->protection);
    }
    return is_settled;
}

u64 pages__sequence_word(u64 thread_pointer)
{
    return &__rseq_offset ? thread_pointer + __rseq_offset + sizeof(u64) : 0;
}

void pages__of_thread(u64 thread_pointer, u64 *start, u64 *end)
{
    long offset = &__rseq_offset ? __rseq_offset : 0;

    *start = (thread_pointer + (offset < 0 ? offset : 0)) & -PAGE_BYTES;
    *end = thread_pointer + (offset > THREAD_BLOCK_BYTES ? offset : THREAD_BLOCK_BYTES) +
           SEQUENCE_AREA_BYTES;
    *end += -*end % PAGE_BYTES;
}

static bool holds_a_thread(u64 start, u64 end)
{
    for (u32 i = 0; threads__at(i); i++) {
        const struct guard_thread *thread = threads__at(i);
        u64 low, high;

        pages__of_thread(thread->thread_pointer, &low, &high);
        if (thread->is_taken && !thread->has_ended && low < end && start < high)
            return true;
    }
    return false;
}

/* The pages are open for one thread, while another could use them unseen. */
static void notice_gap(void)
{
    if (!holders || !exposed_threads || !count)
        return;
    common__note_limit(LIMIT_THREADS_WITHOUT_KEYS);
    guard.client->note_gap();
}

static bool refuse(enum guard_limit reason)
{
    common__note_limit(reason);
    return false;
}

/* Other ranks can be given a way into closed pages only where those are private. */
static bool can_close(const struct known_mapping *mapping)
{
    return !mapping->is_device && (guard.key_rights || !mapping->is_shared) &&
           (mapping->protection & PROT_WRITE);
}

bool pages__add(u64 owner, u64 start, u64 end, enum page_level level)
{
    struct known_mapping mapping;

    start &= -PAGE_BYTES;
    end += -end % PAGE_BYTES;
    if (holds_a_thread(start, end))
        return refuse(LIMIT_SPECIAL_MEMORY);
    while (start < end) {
        if (!mappings__find(start, &mapping))
            return refuse(LIMIT_SPECIAL_MEMORY);

        struct range range = {owner, start, mapping.end < end ? mapping.end : end, level,
                              mapping.protection};

        start = range.end;
        /* No store can reach a constant. */
        if (level == PAGE_READ_ONLY && mapping.protection && !(mapping.protection & PROT_WRITE))
            continue;
        if (!can_close(&mapping))
            return refuse(LIMIT_SPECIAL_MEMORY);
        if (count == MAX_RANGES)
            return refuse(LIMIT_MANY_RANGES);

        bool is_settled = settle(&range, true);

        ranges[count++] = range;
        if (!is_settled)
            return refuse(LIMIT_SPECIAL_MEMORY);
    }
    notice_gap();
    return true;
}

void pages__remove(u64 owner)
{
    for (u32 i = count; i-- > 0;) {
        if (ranges[i].owner != owner)
            continue;

        struct range range = ranges[i];

        ranges[i] = ranges[--count];
        removals++;
        settle(&range, false);
    }
}

static bool set_all(enum page_level of, enum page_level level)
{
    const struct range *last = NULL;
    bool is_set = true;

    for (const struct range *range = ranges; range < ranges + count; range++) {
        if (range->level != of || (last && last->start == range->start && last->end == range->end))
            continue;
        is_set &= set_level(range->start, range->end, level, range->protection);
        last = range;
    }
    return is_set;
}

static void open_all(void)
{
    set_all(PAGE_READ_ONLY, PAGE_OPEN);
    set_all(PAGE_CLOSED, PAGE_OPEN);
}

void pages__remove_all(void)
{
    open_all();
    removals += count;
    count = 0;
}

bool pages__meet(u64 owner, u64 start, u64 end)
{
    for (const struct range *range = ranges; range < ranges + count; range++) {
        if (range->start < end && start < range->end && (!owner || range->owner == owner))
            return true;
    }
    return false;
}

u64 pages__removals(void)
{
    return removals;
}

u32 pages__calls_to_close(void)
{
    return guard.key_rights ? 0 : count;
}

void pages__expose(struct guard_thread *thread, bool is_exposed)
{
    exposed_threads += is_exposed - thread->is_exposed;
    thread->is_exposed = is_exposed;
    if (is_exposed)
        notice_gap();
}

void pages__hold(struct guard_thread *thread, bool holds)
{
    if (guard.key_rights || thread->is_holding == holds)
        return;
    thread->is_holding = holds;
    if (holds)
        pages__expose(thread, false);
    if (holds && !holders++) {
        open_all();
        notice_gap();
    }
    if (holds || --holders ||
        (set_all(PAGE_READ_ONLY, PAGE_READ_ONLY) && set_all(PAGE_CLOSED, PAGE_CLOSED)))
        return;
    open_all();
    holders++;
    common__end(LIMIT_SPECIAL_MEMORY);
    holders--;
}
