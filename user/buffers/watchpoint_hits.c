#include "buffers/watchpoint_hits.h"

#include "base/loops.h"
#include "buffers/access_origin.h"
#include "buffers/code_owners.h"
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
        /* The C library also searches by groups of single bytes, and copies all that it loads. */
        if (code_owners__is_runtime(mapping->module)) {
            access->scans |= access->bytes == 1 && !access->stores;
            access->uses_every_lane = true;
        } else {
            access->scans = false;
        }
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
    return access_origin__find(checker, note, first, fault) == ORIGIN_PROGRAM;
}

/* Whether the instruction may have touched the block only on its way to a neighbour. */
static bool may_be_incidental(const struct access *access, const struct access_note *hit,
                              struct block block)
{
    if (access->scans && !access->is_at_argument)
        return true;
    if (access->scans || access->masked)
        return hit->arguments[0] != (u64)block.start;
    /* A vectorized loop over one field loads the fields between, too. */
    return !access->uses_every_lane && !access->stores &&
           access->bytes > MAX(block.length, (s64)sizeof(u64));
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
        struct fault fault = {.kind = accesses__kind(use, access.bytes, access.stores)};

        if ((use == USE_WRITE || access.stores) && !may_be_incidental(&access, hit, block) &&
            is_by_program(checker, hit, hit->note.pc + access.unfinished, &fault))
            checker__report(checker, buffer, &fault);
    }
}

static void check_watches(struct checker *checker, const struct access_note *hit)
{
    struct watch *watch = watches__holding(checker->watches, hit->address);

    if (!watch || hit->address - (uintptr_t)watch->info.address >= watch->info.watched_bytes)
        return;

    struct access access = access_of(checker, hit);
    struct fault fault = {0};

    if (!may_be_incidental(&access, hit, watch__range(watch)) &&
        is_by_program(checker, hit, hit->note.pc + access.unfinished, &fault))
        watches__take_hit(checker, watch, hit, access.stores, access.loads && !access.copies,
                          &fault);
}

void watchpoint_hits__take(struct checker *checker, const struct access_note *hit)
{
    stack_lifetime__check(checker, &hit->note, hit->stack, hit->stack_bytes);
    for (int use = 0; use < USE_COUNT; use++)
        check_hit(checker, hit, use);
    check_watches(checker, hit);
}
