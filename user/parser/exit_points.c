/*
 * Where ordinary probes see a call end, so that no return address has to be replaced.
 *
 * The kernel single-steps a `ret` on x86-64, at many times the cost of a jump, which it emulates.
 * So the probes go on the jumps and branches that lead into an epilogue, where all that is left
 * is to copy the result and take down the frame. A branch's probe has the condition on which it
 * leads there. Where that is not possible, one instruction of the epilogue is stepped.
 */
#include "parser/flow_graph.h"
#include "parser/value_state.h"

#define MAX_EPILOGUE_INSTRUCTIONS 48

#define NODE(index) (&g_array_index(search->nodes, struct node, index))

struct search {
    struct image *image;
    GArray *nodes;
    u64 entry_probe; /* a file offset that no exit may share, as their order would be open */
    GArray *exits;
    bool failed;
};

/* Sets how to find the stack pointer of the entry from the registers at the node. */
static bool locate_frame(const struct search *search, int index, struct exit_point *exit)
{
    struct frame_rule rule = image__frame_rule(search->image, NODE(index)->address);
    s64 offset = (s64)rule.cfa.offset - arch.entry_rule.cfa_offset;

    exit->from_fp = rule.cfa.base == PLACE_AT_FP;
    exit->frame_bytes = offset;
    return rule.is_known && !rule.is_outermost && !rule.cfa_is_stored && offset == (s16)offset;
}

static bool locate_result(const struct value_state *state, struct exit_point *exit)
{
    struct value result = state->registers[0];

    exit->result = (s16)result.number;
    exit->result_kind = result.kind == VALUE_CONSTANT ? RESULT_CONSTANT : RESULT_IN_REGISTER;
    if (result.kind == VALUE_CONSTANT || result.kind == VALUE_ENTRY)
        return exit->result == result.number;
    for (const struct slot *slot = state->slots; slot < state->slots + FLOW_SLOTS; slot++) {
        if (result.kind == VALUE_OPAQUE && value__same(slot->value, result)) {
            exit->result_kind = RESULT_ON_STACK;
            exit->result = (s16)slot->offset;
            return exit->result == slot->offset;
        }
    }
    return false;
}

/* Whether all from the node up to the last is an epilogue. If so, exit holds for that node. */
static bool describe_epilogue(const struct search *search, int first, int last,
                              struct exit_point *exit)
{
    struct value_state state = {0};

    *exit = (struct exit_point){.condition = CONDITION_ALWAYS, .leaves = NODE(last)->leaves};
    if (first == last)
        return true;
    if (last - first > MAX_EPILOGUE_INSTRUCTIONS || !locate_frame(search, first, exit))
        return false;
    for (int i = 0; i < FLOW_REGISTERS; i++)
        state.registers[i] = (struct value){.number = i, .kind = VALUE_ENTRY};
    state.registers[exit->from_fp ? convention.fp : convention.sp] =
        (struct value){-exit->frame_bytes, VALUE_STACK, false};
    for (int i = first; i < last; i++) {
        u8 bytes[MAX_INSTRUCTION_BYTES];

        if (!arch__apply(code__read(search->image, NODE(i)->address, bytes, sizeof(bytes)), &state))
            return false;
        /* A result that is stored on the way is not yet in its slot. */
        if (state.has_side_effects || state.has_stored)
            return false;
    }
    return exit->leaves || locate_result(&state, exit);
}

static u64 file_offset_of(const struct search *search, int index)
{
    u64 offset = 0;

    segments__file_offset(&search->image->segments, NODE(index)->address, &offset);
    return offset;
}

static void add(struct search *search, int index, struct exit_point exit, u8 condition)
{
    exit.address = NODE(index)->address;
    exit.file_offset = file_offset_of(search, index);
    exit.condition = condition;
    exit.single_stepped = !NODE(index)->instruction.is_emulated;
    search->failed |= NODE(index)->instruction.refuses_probes;
    g_array_append_val(search->exits, exit);
}

/* A probe in a loop would fire on every round, for as long as the call waits. */
static bool can_carry_probe(const struct search *search, int index)
{
    const struct node *node = NODE(index);

    if (!node->instruction.is_emulated || file_offset_of(search, index) == search->entry_probe)
        return false;
    if (node->instruction.flow == FLOW_JUMP)
        return true;
    /* The stack protector's branch only seems to go on, after a call that never returns. */
    return node->instruction.condition != CONDITION_ALWAYS &&
           ((index && NODE(index - 1)->instruction.reads_canary) ||
            !flow_graph__is_in_loop(search->nodes, index));
}

/* Probes every jump to the node, or none. */
static bool add_jumps_to(struct search *search, int index, struct exit_point exit)
{
    guint count_before = search->exits->len;

    for (int from = 0; from < (int)search->nodes->len; from++) {
        if (NODE(from)->target != index)
            continue;
        if (!can_carry_probe(search, from)) {
            g_array_set_size(search->exits, count_before);
            return false;
        }
        add(search, from, exit, NODE(from)->instruction.condition);
    }
    return true;
}

/* Works back from the last instruction, until every way into its epilogue has a probe. */
static void cover(struct search *search, int last)
{
    guint count_before = search->exits->len;
    struct exit_point exit, earlier;
    int first = last;

    describe_epilogue(search, last, last, &exit);
    for (; !NODE(first)->instruction.is_emulated && !NODE(first)->has_hidden_way_in; first--) {
        const struct node *before = NODE(first - 1);
        bool falls_here = before->is_reachable && before->next == first;
        bool branches = falls_here && before->instruction.flow == FLOW_BRANCH;

        if (branches ? !can_carry_probe(search, first - 1)
                     : falls_here && (before->instruction.flow != FLOW_NEXT ||
                                      !describe_epilogue(search, first - 1, last, &earlier)))
            break;
        if (!add_jumps_to(search, first, exit))
            break;
        if (branches)
            add(search, first - 1, exit, before->instruction.condition ^ 1);
        if (branches || !falls_here)
            return;
        exit = earlier;
    }
    /* A debugger's breakpoint is likelier after a call than on the last instruction. */
    if (search->exits->len == count_before && !NODE(first)->instruction.is_emulated)
        describe_epilogue(search, first = last, last, &exit);
    if (first < last && file_offset_of(search, first) <= search->entry_probe &&
        search->entry_probe < file_offset_of(search, last)) {
        g_array_set_size(search->exits, count_before);
        describe_epilogue(search, first = last, last, &exit);
    }
    add(search, first, exit, first == last ? NODE(last)->instruction.condition : CONDITION_ALWAYS);
}

GArray *image__exit_points(struct image *image, u64 entry, u64 symbol_bytes)
{
    g_autoptr(GArray) nodes = flow_graph__new(image, entry, symbol_bytes);
    struct search state = {image, nodes,
                           .exits = g_array_new(FALSE, FALSE, sizeof(struct exit_point))};
    struct search *search = &state;
    struct probe_point point;

    if (!nodes || image__probe_point(image, entry, symbol_bytes, &point))
        return search->exits;
    search->entry_probe = point.file_offset;
    for (int i = 0; i < (int)nodes->len; i++) {
        if (NODE(i)->is_reachable && (NODE(i)->instruction.flow == FLOW_RETURN || NODE(i)->leaves))
            cover(search, i);
    }
    if (search->failed || search->exits->len > MAX_EXIT_POINTS)
        g_array_set_size(search->exits, 0);
    return search->exits;
}
