/* Walks backwards from a call along every path, until each meets a write of the register. */
#include "parser/image.h"

#include "parser/code.h"

#define NONE (-1)
#define MAX_TAIL_CALLS 64

struct step {
    u64 address;
    struct instruction instruction;
    enum register_use use;
    int first_jump_here, next_jump_to_same; /* a list, by position */
    u8 visited;                             /* a bit for each enum trail */
};

/* What a path has passed on its way back. */
enum trail {
    TRAIL_CLEAN,
    TRAIL_READ,
    TRAIL_SPILLED
};

struct client {
    int position;
    enum trail trail;
};

static int compare_address(const void *address, const void *step)
{
    u64 left = *(const u64 *)address, right = ((const struct step *)step)->address;

    return (left > right) - (left < right);
}

static struct step *step_at(const GArray *steps, u64 address)
{
    return bsearch(&address, steps->data, steps->len, sizeof(struct step), compare_address);
}

static void link_jumps(GArray *steps)
{
    for (guint i = 0; i < steps->len; i++) {
        struct step *jump = &g_array_index(steps, struct step, i);
        struct step *target = step_at(steps, jump->instruction.target);

        if (target && jump->instruction.flow != FLOW_CALL) {
            jump->next_jump_to_same = target->first_jump_here;
            target->first_jump_here = (int)i;
        }
    }
}

/* NULL if the function around the address cannot be found. */
static GArray *decode_function(struct image *image, u64 address, unsigned index)
{
    u64 start, end;

    if (image__function_span(image, address, &start, &end) != 0 || end - start > MAX_FUNCTION_BYTES)
        return NULL;

    g_autofree u8 *buffer = g_malloc(end - start);
    GArray *steps = g_array_sized_new(FALSE, FALSE, sizeof(struct step), 1);
    struct step step = {.first_jump_here = NONE, .next_jump_to_same = NONE};

    for (struct code code = code__read(image, start, buffer, end - start);
         code.size > 0 && arch__decode(code, &step.instruction);
         code = code__after(code, step.instruction.length)) {
        step.address = code.address;
        step.use = step.instruction.flow == FLOW_CALL ? REGISTER_CLOBBERED
                                                      : arch__argument_use(code, index);
        g_array_append_val(steps, step);
    }
    link_jumps(steps);
    return steps;
}

static void queue_predecessors(const struct step *steps, struct client from, GArray *queue)
{
    enum flow before = from.position ? steps[from.position - 1].instruction.flow : FLOW_RETURN;

    if (before != FLOW_JUMP && before != FLOW_RETURN)
        g_array_append_vals(queue, &(struct client){from.position - 1, from.trail}, 1);
    for (int jump = steps[from.position].first_jump_here; jump != NONE;
         jump = steps[jump].next_jump_to_same)
        g_array_append_vals(queue, &(struct client){jump, from.trail}, 1);
}

/* Unoptimised code spills its parameters, and loads again any that it passes on. */
static enum argument_state at_entry(enum trail trail)
{
    return trail == TRAIL_SPILLED ? ARGUMENT_STALE : ARGUMENT_INHERITED;
}

/* A path that starts after a call may be one that is never taken, since some calls never return. */
static bool may_not_return(const struct step *steps, int call)
{
    return steps[call].instruction.flow == FLOW_CALL && steps[call + 1].first_jump_here != NONE;
}

static enum argument_state state_before(GArray *function, int position)
{
    struct step *steps = (struct step *)function->data;
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(struct client));
    enum argument_state state = position ? ARGUMENT_PASSED : ARGUMENT_INHERITED;
    bool any_path = !position;

    queue_predecessors(steps, (struct client){position, TRAIL_CLEAN}, queue);
    for (guint next = 0; next < queue->len; next++) {
        struct client visit = g_array_index(queue, struct client, next);
        struct step *step = &steps[visit.position];

        if (step->visited >> visit.trail & 1)
            continue;
        step->visited |= 1 << visit.trail;
        if (step->use == REGISTER_CLOBBERED && !may_not_return(steps, visit.position))
            return ARGUMENT_STALE;
        if (step->use == REGISTER_CLOBBERED || step->use == REGISTER_WRITTEN) {
            any_path |= step->use == REGISTER_WRITTEN;
            if (visit.trail != TRAIL_CLEAN || step->use == REGISTER_CLOBBERED)
                state = MIN(state, ARGUMENT_SHARED);
            continue;
        }
        if (step->use != REGISTER_UNUSED)
            visit.trail = MAX(visit.trail, step->use == REGISTER_READ ? TRAIL_READ : TRAIL_SPILLED);
        if (visit.position == 0) {
            any_path = true;
            state = MIN(state, at_entry(visit.trail));
        }
        queue_predecessors(steps, visit, queue);
    }
    return any_path ? state : ARGUMENT_STALE;
}

enum argument_state image__argument_at_call(struct image *image, u64 return_address, unsigned index)
{
    g_autoptr(GArray) steps = decode_function(image, return_address - 1, index);

    for (guint i = 0; steps && i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);

        if (step->address + step->instruction.length == return_address)
            return state_before(steps, (int)i);
    }
    return ARGUMENT_SHARED;
}

enum argument_state image__argument_at_tail_calls(struct image *image, u64 function, unsigned index)
{
    g_autoptr(GArray) steps = decode_function(image, function, index);
    enum argument_state best = ARGUMENT_STALE;
    unsigned tail_calls = 0;

    for (guint i = 0; steps && i < steps->len && tail_calls < MAX_TAIL_CALLS; i++) {
        const struct instruction *jump = &g_array_index(steps, struct step, i).instruction;

        if ((jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH) ||
            !(jump->slot || (jump->target && !step_at(steps, jump->target))))
            continue;
        for (guint j = 0; j < steps->len; j++)
            g_array_index(steps, struct step, j).visited = 0;

        enum argument_state state = state_before(steps, (int)i);

        best = MAX(best, state);
        tail_calls++;
    }
    return tail_calls ? best : ARGUMENT_INHERITED;
}
