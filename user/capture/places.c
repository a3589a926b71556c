#include "capture/places.h"

#include <bpf/bpf.h>

/* The C++ bindings are inlined into the program, so BPF cannot step over them. */
static bool is_binding(const struct frame *frame)
{
    return frame->function && g_str_has_prefix(frame->function, "MPI::");
}

const struct stack *places__stack_of_returns(struct tracee *tracee, const u64 *return_addresses,
                                             size_t count)
{
    const struct capture_options *options = &tracee->session->options;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    guint first = 0;

    for (size_t i = 0; i < count; i++)
        space__describe_call(tracee->space, return_addresses[i], frames);
    if (!frames->len)
        return NULL;
    while (first + 1 < frames->len && is_binding(&g_array_index(frames, struct frame, first)))
        first++;
    first = MIN(first + options->stack_skip, frames->len - 1);
    return stack__intern(&g_array_index(frames, struct frame, first),
                         MIN(frames->len - first, options->stack_depth));
}

const struct stack *places__stack(struct tracee *tracee, u64 place)
{
    struct place_key key = {.serial = tracee->serial, .place = place};
    struct call_stack stack;

    if (!(place & PLACE_IS_STACK))
        return places__stack_of_returns(tracee, &place, place != 0);
    if (bpf_map_lookup_elem(kernel__map(tracee->session->kernel, "stacks"), &key, &stack))
        return NULL;
    return places__stack_of_returns(tracee, stack.pc, MIN(stack.depth, MAX_STACK_DEPTH));
}
