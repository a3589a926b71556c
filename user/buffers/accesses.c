/* Judges what the program did to memory outside MPI: loads, stores, frees and unmappings. */
#include <unistd.h>

#include "base/loops.h"
#include "buffers/access_origin.h"
#include "buffers/state.h"
#include "buffers/watches.h"
#include "elf/access.h"

#define MAX_REMEMBERED_INSTRUCTIONS 4096

static struct access decode(struct checker *checker, u64 pc)
{
    struct access *access = g_hash_table_lookup(checker->accesses, GSIZE_TO_POINTER(pc));
    const struct mapping *mapping = space__mapping_at(checker->setup.space, pc - 1);

    if (!mapping)
        return (struct access){0};
    if (!access) {
        if (g_hash_table_size(checker->accesses) >= MAX_REMEMBERED_INSTRUCTIONS)
            g_hash_table_remove_all(checker->accesses);
        access = g_new(struct access, 1);
        *access = module__access_before(mapping->module, pc - mapping->bias);
        access->scans &= access_origin__is_runtime(mapping->module);
        g_hash_table_insert(checker->accesses, GSIZE_TO_POINTER(pc), access);
    }
    return *access;
}

static struct access access_of(struct checker *checker, const struct access_note *hit)
{
    struct access access = decode(checker, hit->note.pc);

    /* Both pointers have moved on by as much, so the nearer one has just passed the word. */
    if (access.copies)
        access.stores = hit->arguments[0] - hit->address < hit->arguments[1] - hit->address;
    access.stores |= hit->stores_only;
    return access;
}

static bool is_by_program(struct checker *checker, const struct access_note *note, u64 first,
                          struct fault *fault)
{
    enum access_origin origin = access_origin__find(&checker->setup, note, first, fault);

    if (origin == ORIGIN_UNKNOWN)
        checker__lose(checker, LOSS_BUFFER_ACCESSES);
    return origin == ORIGIN_PROGRAM;
}

/* Whether the instruction may have touched the block only on its way to a neighbour. */
static bool may_be_incidental(const struct access *access, const struct access_note *hit,
                              struct block block, bool has_holes)
{
    if (access->scans || access->masked)
        return hit->arguments[0] != (u64)block.start;
    /* A vectorized loop over one field loads the fields between, too. */
    return has_holes && !access->stores && access->bytes > MAX(block.length, (s64)sizeof(u64));
}

static enum fault_kind kind_of(const struct access *access, enum use use)
{
    if (use == USE_READ)
        return FAULT_SEND_WRITTEN;
    if (access->stores)
        return FAULT_RECEIVE_WRITTEN;
    return access->bytes ? FAULT_RECEIVE_READ : FAULT_RECEIVE_ACCESSED;
}

static void check_hit(struct checker *checker, const struct access_note *hit, enum use use)
{
    struct block word = {(s64)hit->address, (s64)hit->bytes}, block;
    g_autoptr(GPtrArray) near = pending__near(checker, use, word);

    FOR_EACH (struct buffer, buffer, near) {
        const struct footprint *memory = buffer->memory;

        /* A word that was armed for an earlier buffer may reach beyond this one. */
        if (!footprint__find(memory, word, &block) || block.start > word.start ||
            block.start + block.length < word.start + word.length)
            continue;

        struct access access = access_of(checker, hit);
        struct fault fault = {.kind = kind_of(&access, use)};

        if ((use == USE_WRITE || access.stores) &&
            !may_be_incidental(&access, hit, block, memory->high - memory->low > block.length) &&
            is_by_program(checker, hit, hit->note.pc + access.unfinished, &fault))
            checker__report(checker, buffer, &fault);
    }
}

static void check_watches(struct checker *checker, const struct access_note *hit)
{
    struct block range;

    if (!watches__cover(checker->watches, hit->address, &range))
        return;

    struct access access = access_of(checker, hit);
    struct fault fault = {0};

    if (!may_be_incidental(&access, hit, range, false) &&
        is_by_program(checker, hit, hit->note.pc + access.unfinished, &fault))
        watches__take_hit(checker, hit, access.stores, access.loads && !access.copies, &fault);
}

void accesses__take_hit(struct checker *checker, const struct access_note *hit)
{
    stack_lifetime__check(checker, &hit->note, hit->stack, hit->stack_bytes);
    for (int use = 0; use < USE_COUNT; use++)
        check_hit(checker, hit, use);
    check_watches(checker, hit);
}

static GPtrArray *pending_within(const struct checker *checker, struct block range)
{
    GPtrArray *buffers = pending__near(checker, USE_READ, range);
    struct block block;

    g_ptr_array_extend_and_steal(buffers, pending__near(checker, USE_WRITE, range));
    for (guint i = buffers->len; i-- > 0;) {
        if (!footprint__find(((struct buffer *)buffers->pdata[i])->memory, range, &block))
            g_ptr_array_remove_index_fast(buffers, i);
    }
    return buffers;
}

void accesses__release(struct checker *checker, struct block range, struct fault *fault)
{
    g_autoptr(GPtrArray) buffers = pending_within(checker, range);

    for (guint i = 0; i < buffers->len; i++) {
        checker__report(checker, buffers->pdata[i], fault);
        pending__remove(checker, buffers->pdata[i]);
    }
}

void accesses__take_release(struct checker *checker, const struct access_note *release)
{
    struct fault fault = {.kind = release->note.kind == NOTE_FREE ? FAULT_FREED : FAULT_UNMAPPED};
    struct block range = {(s64)release->address, (s64)release->bytes};
    u64 page_bytes = getpagesize();

    if (release->note.kind == NOTE_UNMAP) {
        if (release->address % page_bytes)
            return; /* the call fails */
        range.length = footprint__offset(range.length, 1, (s64)(-release->bytes % page_bytes));
    }

    g_autoptr(GPtrArray) buffers = pending_within(checker, range);

    if (buffers->len && is_by_program(checker, release, release->note.pc + 1, &fault))
        accesses__release(checker, range, &fault);
}
