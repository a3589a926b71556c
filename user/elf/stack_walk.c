#include "elf/module_private.h"
#include "elf/space.h"
#include "parser/arch.h"

struct walk {
    struct space *space;
    const struct thread_snapshot *thread;
    u64 pc, sp, cfa, pc_slot;
    u64 fp, link;     /* 0 if unknown */
    bool pc_is_exact; /* not a return address */
    bool is_live;     /* it has gone past the end of the copy */
};

#define FRAME_ALIGNMENT 16

enum likelihood {
    IMPOSSIBLE,
    POSSIBLE,
    CERTAIN,
};

static bool read_word(struct walk *walk, u64 address, u64 *word)
{
    const struct thread_snapshot *thread = walk->thread;
    u64 position = address - thread->sp;

    if (!thread->stack || position >= thread->stack_bytes ||
        thread->stack_bytes - position < sizeof(*word)) {
        walk->is_live = true;
        return (!thread->stack || thread->goes_on_live) &&
               space__read(walk->space, address, word, sizeof(*word)) == 0;
    }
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

static u64 callers_fp(struct walk *walk, struct place place)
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

/* By a tail call, or into its own cold part. */
static bool jumps_into(struct space *space, u64 function, u64 start, u64 end)
{
    const struct mapping *mapping = space__mapping_at(space, function);
    g_autoptr(GArray) jumps =
        mapping ? module__tail_jumps(mapping->module, function - mapping->bias) : NULL;

    for (guint i = 0; jumps && i < jumps->len; i++) {
        u64 target =
            space__resolve(space, mapping, g_array_index(jumps, struct tail_jump, i).target);

        if (target >= start && target < end)
            return true;
    }
    return false;
}

/* Whether the call before the return address leads to the function that the walk is in. */
static enum likelihood is_caller(const struct walk *walk, u64 return_address)
{
    const struct mapping *caller = space__mapping_at(walk->space, return_address);
    const struct mapping *callee = space__mapping_at(walk->space, walk->pc - !walk->pc_is_exact);
    struct call_target target;
    u64 start, end, address;

    if (!caller || module__function_span(
                       callee->module, walk->pc - !walk->pc_is_exact - callee->bias, &start, &end))
        return IMPOSSIBLE;
    if (module__call_target(caller->module, return_address - caller->bias, &target))
        return POSSIBLE;
    address = space__resolve(walk->space, caller, target);
    if (address == start + callee->bias)
        return CERTAIN;
    return !address || jumps_into(walk->space, address, start + callee->bias, end + callee->bias)
               ? POSSIBLE
               : IMPOSSIBLE;
}

static bool reaches_outermost(struct walk walk)
{
    for (int depth = 0; depth < MAX_WALK_DEPTH; depth++) {
        const struct frame_rule *rule = rule_for(&walk);

        if (!rule || rule->is_outermost || !step(&walk, rule))
            return rule && rule->is_outermost;
    }
    return false;
}

/* Old frames lie about among a function's variables, so a return address alone proves little. */
static u64 search_fp(const struct walk *walk, const struct frame_rule *rule)
{
    u64 end = walk->thread->sp + walk->thread->stack_bytes, possible = 0;

    for (u64 fp = walk->sp - walk->sp % FRAME_ALIGNMENT; fp + FRAME_ALIGNMENT <= end;
         fp += FRAME_ALIGNMENT) {
        struct walk trial = *walk;

        trial.fp = fp;

        enum likelihood likelihood = step(&trial, rule) ? is_caller(walk, trial.pc) : IMPOSSIBLE;

        if (likelihood == CERTAIN)
            return fp;
        if (likelihood == POSSIBLE && !possible && reaches_outermost(trial))
            possible = fp;
    }
    return possible;
}

/* Takes a copy of the rule, since the search looks up others, which may move the module's. */
static bool checked_step(struct walk *walk, struct frame_rule rule)
{
    if (walk->thread->lacks_fp && !walk->fp && rule.cfa.base == PLACE_AT_FP)
        walk->fp = search_fp(walk, &rule);

    struct walk before = *walk;

    if (!step(walk, &rule))
        return false;
    /* If the thread has run on, the frame may be another's by now. */
    return (before.is_live == walk->is_live && !walk->thread->may_have_run) ||
           is_caller(&before, walk->pc) != IMPOSSIBLE;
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
        .is_live = !thread->stack,
    };

    result->complete = false;
    for (result->depth = 0; result->depth < MAX_WALK_DEPTH && walk.pc;) {
        result->sp[result->depth] = walk.sp;
        result->pc_slot[result->depth] = walk.pc_slot;
        result->pc[result->depth++] = walk.pc;
        if (stop && stop(walk.pc, context)) {
            result->complete = true;
            return;
        }

        const struct frame_rule *rule = rule_for(&walk);

        result->complete = rule && rule->is_outermost;
        if (!rule || rule->is_outermost || !checked_step(&walk, *rule))
            return;
    }
}
