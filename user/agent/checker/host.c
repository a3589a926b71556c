#include "agent/checker/host.h"

#include "agent/checker/code.h"
#include "agent/guard/pages.h"
#include "agent/recorder/script_frames.h"
#include "base/loops.h"
#include "buffers/watches.h"

#define OWNER_IS_WATCH (1ULL << 63)

struct surrender {
    struct block pages;
    enum guard_limit reason;
};

/* What is guarded now, and has been throughout. A gap ends the spell. */
static struct spell {
    u64 number, buffers, bytes, watches;
} spell;

static void walk(struct checker *checker G_GNUC_UNUSED, const struct note *note,
                 const u8 *stack G_GNUC_UNUSED, size_t bytes G_GNUC_UNUSED, struct backtrace *trace)
{
    code__walk(note, trace);
}

static enum code_owner owner_of(struct checker *checker G_GNUC_UNUSED,
                                const struct note *note G_GNUC_UNUSED, u64 address)
{
    return code__facts(address, 0).owner;
}

static u64 place_of(struct checker *checker G_GNUC_UNUSED, u64 return_address)
{
    return code__facts(return_address - 1, 0).place + 1;
}

static u32 script_places(const struct backtrace *trace, u64 *places, u32 room)
{
    for (u32 i = 0; i < trace->depth; i++) {
        struct code_facts facts = code__facts(trace->pc[i] - 1, 0);

        if (facts.runs_script)
            return script_frames__find(places, room);
        if (facts.owner == OWNER_APPLICATION && !facts.is_in_interpreter)
            break;
    }
    return 0;
}

static bool is_programs_thread(void)
{
    const struct guard_thread *thread = threads__current();

    return thread && !thread->was_born_in_mpi;
}

static struct covered_run buffer_run(const void *runs, u32 index)
{
    const struct run *run = (const struct run *)runs + index;

    return (struct covered_run){run->start, run->length, run->stride, run->count};
}

static struct cover cover_of_buffer(const struct buffer *buffer)
{
    const GArray *runs = buffer->memory->runs;

    return (struct cover){(u64)buffer, buffer->use == USE_WRITE, true, runs->len, buffer_run,
                          runs->data};
}

/* One whose guarding has had a gap is out of the shares already. */
static void count_unbroken(const struct buffer *buffer, s64 change, bool changes_shares)
{
    if (buffer->guarded_since != spell.number)
        return;
    spell.buffers += change;
    spell.bytes += change * buffer->bytes;
    if (changes_shares) {
        running_checker->coverage->watched_buffers += change;
        running_checker->coverage->watched_bytes += change * buffer->bytes;
    }
}

static void watch_buffer(struct checker *checker G_GNUC_UNUSED, struct buffer *buffer)
{
    struct cover cover = cover_of_buffer(buffer);

    buffer->guarded_since = spell.number;
    buffer->is_guarded = buffer->memory->low > 0 && guard__cover(&cover);
    count_unbroken(buffer, buffer->is_guarded, true);
}

static void uncover_buffer(struct buffer *buffer, bool is_early)
{
    struct cover cover = cover_of_buffer(buffer);

    if (!buffer->is_guarded)
        return;
    guard__uncover(&cover);
    count_unbroken(buffer, -1, is_early);
    buffer->is_guarded = false;
}

static void unwatch_buffer(struct checker *checker G_GNUC_UNUSED, struct buffer *buffer)
{
    uncover_buffer(buffer, false);
}

static struct covered_run watch_run(const void *watch, u32 index G_GNUC_UNUSED)
{
    struct block range = watch__range(watch);

    return (struct covered_run){range.start, range.length, 0, 1};
}

static struct cover cover_of_watch(const struct watch *watch)
{
    return (struct cover){(u64)watch->info.address | OWNER_IS_WATCH,
                          watch->info.accesses & MPITRACE_READ,
                          watch->info.accesses & MPITRACE_WRITE,
                          1,
                          watch_run,
                          watch};
}

static void begin_watch(struct checker *checker, struct watch *watch)
{
    struct cover cover = cover_of_watch(watch);

    watch->guarded_since = spell.number;
    watch->info.watched_bytes = guard__cover(&cover) ? watch->info.bytes : 0;
    if (watch->info.watched_bytes && watch->guarded_since == spell.number)
        spell.watches++;
    else if (watch->info.watched_bytes)
        checker->coverage->partial_watches++;
}

static void end_watch(struct checker *checker G_GNUC_UNUSED, const struct watch *watch)
{
    struct cover cover = cover_of_watch(watch);

    if (!watch->info.watched_bytes)
        return;
    guard__uncover(&cover);
    spell.watches -= watch->guarded_since == spell.number;
}

const struct checker_host agent_host = {
    .walk = walk,
    .owner_of = owner_of,
    .place_of = place_of,
    .script_places = script_places,
    .is_programs_thread = is_programs_thread,
    .watch_buffer = watch_buffer,
    .unwatch_buffer = unwatch_buffer,
    .begin_watch = begin_watch,
    .end_watch = end_watch,
};

static bool is_surrendered(const struct surrender *surrender, struct cover cover)
{
    if (!pages__meet(cover.owner, surrender->pages.start,
                     surrender->pages.start + surrender->pages.length))
        return false;
    common__note_limit(surrender->reason);
    return true;
}

static void give_up(void *data)
{
    const struct surrender *surrender = data;
    struct checker *checker = running_checker;
    struct watch *watch;

    for (int use = 0; use < USE_COUNT; use++) {
        g_autoptr(GPtrArray) near = pending__near(checker, use, surrender->pages);

        FOR_EACH (struct buffer, buffer, near) {
            if (is_surrendered(surrender, cover_of_buffer(buffer)))
                uncover_buffer(buffer, true);
        }
    }
    for (guint i = 0; (watch = watches__at(checker->watches, i)); i++) {
        if (is_surrendered(surrender, cover_of_watch(watch))) {
            end_watch(checker, watch);
            watch->info.watched_bytes = 0;
            checker->coverage->partial_watches += watch->guarded_since == spell.number;
        }
    }
}

void host__give_up(u64 start, u64 end, enum guard_limit reason)
{
    if (running_checker)
        running__do(give_up, &(struct surrender){{(s64)start, (s64)(end - start)}, reason});
}

void host__note_gap(void)
{
    if (running_checker) {
        running_checker->coverage->watched_buffers -= spell.buffers;
        running_checker->coverage->watched_bytes -= spell.bytes;
        running_checker->coverage->partial_watches += spell.watches;
    }
    spell = (struct spell){.number = spell.number + 1};
}
