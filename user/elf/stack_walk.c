#include "elf/module_private.h"
#include "elf/space.h"
#include "parser/arch.h"

struct walk {
    struct space *space;
    const struct thread_snapshot *thread;
    u64 pc, sp, cfa, pc_slot;
    u64 fp, link;     /* 0 if unknown */
    bool pc_is_exact; /* not a return address */
};

static bool read_word(const struct walk *walk, u64 address, u64 *word)
{
    const struct thread_snapshot *thread = walk->thread;
    u64 position = address - thread->sp;

    if (!thread->stack)
        return space__read(walk->space, address, word, sizeof(*word)) == 0;
    if (position >= thread->stack_bytes || thread->stack_bytes - position < sizeof(*word))
        return false;
    memcpy(word, thread->stack + position, sizeof(*word));
    return true;
}

static u64 address_of(const struct walk *walk, struct place place)
{
    u64 base = place.base == PLACE_AT_SP   ? walk->sp
               : place.base == PLACE_AT_FP ? walk->fp
                                           : walk->cfa;

    return base + place.offset;
}

static u64 callers_fp(const struct walk *walk, struct place place)
{
    u64 address = address_of(walk, place), fp;

    if (place.base == PLACE_UNKNOWN)
        return 0;
    /* An epilogue's rules go on naming the slot after the register has been popped from it. */
    if (place.base == PLACE_UNCHANGED || address < walk->sp || address >= walk->cfa)
        return walk->fp;
    return read_word(walk, address, &fp) ? fp : 0;
}

static bool step(struct walk *walk, const struct frame_rule *rule)
{
    u64 return_address = walk->link;

    walk->cfa = address_of(walk, rule->cfa);
    if (rule->cfa_is_stored && !read_word(walk, walk->cfa, &walk->cfa))
        return false;
    /* Only a signal handler may have a stack of its own. */
    if (walk->cfa < walk->sp && !rule->is_signal)
        return false;
    if (rule->return_address.base == PLACE_UNCHANGED
            ? !return_address
            : !read_word(walk, address_of(walk, rule->return_address), &return_address))
        return false;
    walk->pc_slot =
        rule->return_address.base == PLACE_UNCHANGED ? 0 : address_of(walk, rule->return_address);
    if (!rule->is_signal || !read_word(walk, address_of(walk, rule->fp), &walk->fp))
        walk->fp = callers_fp(walk, rule->fp);
    walk->sp = walk->cfa;
    walk->pc = return_address & arch.code_address_mask;
    walk->link = 0;
    walk->pc_is_exact = rule->is_signal;
    return true;
}

/* A call may be its function's last instruction, so a return address is looked up one before. */
static const struct frame_rule *rule_for(const struct walk *walk)
{
    u64 address = walk->pc - !walk->pc_is_exact;
    const struct mapping *mapping = space__mapping_at(walk->space, address);

    return mapping ? module__frame_rule(mapping->module, address - mapping->bias) : NULL;
}

void space__unwind(struct space *space, const struct thread_snapshot *thread,
                   bool (*stop)(u64 pc, void *context), void *context, struct backtrace *result)
{
    struct walk walk = {
        .space = space,
        .thread = thread,
        .pc = thread->pc,
        .sp = thread->sp,
        .fp = thread->fp,
        .link = thread->link,
        .pc_is_exact = true,
    };

    result->complete = false;
    for (result->depth = 0; result->depth < MAX_STACK_DEPTH && walk.pc;) {
        result->sp[result->depth] = walk.sp;
        result->pc_slot[result->depth] = walk.pc_slot;
        result->pc[result->depth++] = walk.pc;
        if (stop && stop(walk.pc, context)) {
            result->complete = true;
            return;
        }

        const struct frame_rule *rule = rule_for(&walk);

        result->complete = rule && rule->is_outermost;
        if (!rule || rule->is_outermost || !step(&walk, rule))
            return;
    }
}
