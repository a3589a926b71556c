#include "agent/checker/hits.h"

#include "agent/checker/code.h"
#include "base/loops.h"
#include "buffers/access_origin.h"
#include "buffers/checker.h"
#include "buffers/watches.h"

/* The C library's string functions read at most four vectors beyond what they need. */
#define LONGEST_OVERREAD_BYTES 256
/* Those that go byte by byte take a whole aligned group before they look at any. */
#define BYTE_GROUP 4

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names */
extern const char __ehdr_start[] IN_AGENT, __etext[] IN_AGENT;

struct hit {
    const struct touch *touch;
    struct block range;
    struct access_note *note;
    bool has_origin;
    enum access_origin origin;
    struct fault fault;
    u32 verdicts;
};

static bool encloses(struct block outer, struct block inner, s64 margin)
{
    return outer.start + margin <= inner.start &&
           inner.start + inner.length + margin <= outer.start + outer.length;
}

/* Whether a load may have touched the block only on its way to a neighbour. */
static bool may_be_incidental(const struct hit *hit, struct block block)
{
    const struct touch *touch = hit->touch;
    struct block range = hit->range;

    if (touch->stores || touch->is_by_kernel || encloses(block, range, LONGEST_OVERREAD_BYTES))
        return false;

    struct code_facts facts = code__facts(touch->pc, touch->length);

    /* A vectorized loop over one field loads the fields between, too. */
    if (facts.owner != OWNER_RUNTIME)
        return touch->bytes > sizeof(u64) && !touch->is_selective && !facts.uses_every_lane &&
               !encloses(block, range, 0);
    if (facts.is_at_argument && touch->starts_operand && range.start >= block.start)
        return false;
    /* A mask proves nothing here: strcmp's leaves out only the zeros of the other string. */
    return facts.scans ||
           (touch->bytes == 1 && !touch->is_selective &&
            !encloses(block, (struct block){range.start & -BYTE_GROUP, BYTE_GROUP}, 0));
}

static bool is_by_program(struct hit *hit)
{
    if (!hit->has_origin)
        hit->origin =
            access_origin__find(running_checker, hit->note, hit->touch->pc + 1, &hit->fault);
    hit->has_origin = true;
    hit->verdicts |= hit->origin == ORIGIN_LIBRARY ? VERDICT_BY_LIBRARY : 0;
    return hit->origin == ORIGIN_PROGRAM;
}

static void check_buffers(struct hit *hit, enum use use)
{
    g_autoptr(GPtrArray) near = pending__near(running_checker, use, hit->range);
    struct block block;

    FOR_EACH (struct buffer, buffer, near) {
        if (footprint__find(buffer->memory, hit->range, &block) && !may_be_incidental(hit, block) &&
            is_by_program(hit)) {
            hit->fault.kind = accesses__kind(use, hit->touch->loads, hit->touch->stores);
            checker__report(running_checker, buffer, &hit->fault);
        }
    }
}

static void check_watches(struct hit *hit)
{
    const struct touch *touch = hit->touch;
    int made = (touch->loads ? MPITRACE_READ : 0) | (touch->stores ? MPITRACE_WRITE : 0);
    struct watch *watch;

    hit->fault.origin = (struct call_site){0};
    for (guint i = 0; (watch = watches__at(running_checker->watches, i)); i++) {
        struct block range = watch__range(watch);

        if (!(watch->info.accesses & made) || range.start >= hit->range.start + hit->range.length ||
            hit->range.start >= range.start + range.length || may_be_incidental(hit, range) ||
            !is_by_program(hit))
            continue;
        hit->note->address = MAX(range.start, hit->range.start);
        hit->verdicts |= VERDICT_WATCH_HIT;
        if (watches__take_hit(running_checker, watch, hit->note, touch->stores, touch->loads,
                              &hit->fault))
            hit->verdicts |= VERDICT_CALLBACK;
    }
}

static void judge(void *data)
{
    struct hit *hit = data;
    const struct touch *touch = hit->touch;

    hit->note = running__note(NOTE_ACCESS, touch->pc, touch->sp, touch->fp);
    stack_lifetime__check(running_checker, &hit->note->note, NULL, 0);
    if (touch->pc >= (u64)__ehdr_start && touch->pc < (u64)__etext)
        return;
    if (touch->stores)
        check_buffers(hit, USE_READ);
    check_buffers(hit, USE_WRITE);
    if (!touch->is_by_kernel)
        check_watches(hit);
}

u32 hits__judge(const struct touch *touch)
{
    struct hit hit = {.touch = touch, .range = {(s64)touch->address, (s64)touch->bytes}};

    if (running_checker)
        running__do(judge, &hit);
    return hit.verdicts;
}

static void note_unmapping(void *data)
{
    const struct touch *touch = data;
    struct access_note *note = running__note(NOTE_UNMAP, touch->pc, touch->sp, touch->fp);

    note->address = touch->address;
    note->bytes = touch->bytes;
    checker__take_note(running_checker, &note->note);
}

void hits__note_unmapping(const struct touch *touch)
{
    if (running_checker && running_checker->pending_count)
        running__do(note_unmapping, (void *)touch);
}
