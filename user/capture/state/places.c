#include "capture/state/places.h"

#include "base/progress.h"
#include "capture/state/python_places.h"
#include "capture/state/tables.h"

static bool leads_to(struct module *module, const struct call_target *target, unsigned function)
{
    const char *name = module__target_name(module, target);

    return name && library__wrapped_function(name) == function;
}

/*
 * A function that ends by calling MPI may jump there instead, and leave no frame. Returns the end
 * of that jump, if the call that returns to place leads to a function that has exactly one; else 0.
 */
static u64 find_tail_call(struct space *space, unsigned function, u64 place)
{
    const struct mapping *mapping = space__mapping_of(space, place);
    u64 return_address = without_code_tag(place), callee, found = 0;
    struct call_target target;

    if (!mapping || module__call_target(mapping->module, return_address - mapping->bias, &target))
        return 0;

    const char *name = module__target_name(mapping->module, &target);

    if (name ? library__wrapped_function(name) != 0 : target.through_slot)
        return 0;
    callee = target.address + mapping->bias;
    if (target.through_slot) {
        callee = space__lookup(space, name);
        mapping = space__mapping_at(space, callee);
    }
    if (!mapping)
        return 0;

    g_autoptr(GArray) jumps = module__tail_jumps(mapping->module, callee - mapping->bias);

    for (guint i = 0; i < jumps->len; i++) {
        const struct tail_jump *jump = &g_array_index(jumps, struct tail_jump, i);

        if (!leads_to(mapping->module, &jump->target, function))
            continue;
        if (found)
            return 0;
        found = with_code_tag(jump->end + mapping->bias, mapping->tag);
    }
    return found;
}

void places__describe(struct tracee *tracee, u64 place, GArray *frames)
{
    if (!is_python_place(place)) {
        space__describe_call(tracee->space, place, frames);
        return;
    }

    struct frame frame = python_places__frame(tracee, place);

    g_array_append_val(frames, frame);
}

/* A sampled stack keeps the native frame that Python's take the place of. */
static bool is_replaced(const struct tracee *tracee, const u64 *places, size_t count)
{
    return count > 1 && is_python_place(places[1]) &&
           python_places__stands_for_python(tracee, places[0]);
}

const struct stack *places__stack_of_returns(struct tracee *tracee, unsigned function,
                                             const u64 *return_addresses, size_t count)
{
    const struct capture_options *options = &tracee->session->options;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    bool is_listed = function && function < FIRST_UNLISTED_ID;
    u64 tail_call = count && is_listed && !is_replaced(tracee, return_addresses, count)
                        ? find_tail_call(tracee->space, function, *return_addresses)
                        : 0;
    guint first = 0;

    progress__step();
    if (tail_call)
        space__describe_call(tracee->space, tail_call, frames);
    for (size_t i = 0; i < count; i++)
        if (!is_replaced(tracee, return_addresses + i, count - i))
            places__describe(tracee, return_addresses[i], frames);
    if (!frames->len)
        return NULL;
    while (first + 1 < frames->len &&
           frame__is_binding(&g_array_index(frames, struct frame, first)))
        first++;
    first = MIN(first + options->stack_skip, frames->len - 1);
    return stack__intern(&g_array_index(frames, struct frame, first),
                         MIN(frames->len - first, options->stack_depth));
}

const struct stack *places__stack(struct tracee *tracee, unsigned function, u64 place)
{
    struct place_key key = {.tracee_id = tracee->id, .place = place};
    struct call_stack stack;

    if (!(place & PLACE_IS_STACK))
        return places__stack_of_returns(tracee, function, &place, place != 0);
    if (!LOOK_UP(tracee, stacks, &key, &stack))
        return NULL;
    return places__stack_of_returns(tracee, function, stack.pc, MIN(stack.depth, MAX_STACK_DEPTH));
}
