/*
 * Where a probe in the caller sees a call end. That is the only place if the function ends by a
 * jump to code that cannot be known beforehand.
 */
#include <errno.h>

#include "base/loops.h"
#include "parser/flow_graph.h"
#include "parser/value_state.h"

#define MAX_INSTRUCTIONS 16

/* A probe there would fire on every round of a loop that has nothing to do with the call. */
static bool heads_loop(const GArray *nodes, u64 address)
{
    FOR_EACH_ELEMENT (const struct node, node, nodes)
        if (node->instruction.target == address && node->address >= address)
            return true;
    return false;
}

static bool describe(const struct value_state *state, struct exit_point *point)
{
    struct value sp = state->registers[convention.sp];

    point->frame_bytes = (s16)(-arch.entry_rule.cfa_offset - sp.number);
    if (state->has_side_effects || state->has_stored || sp.kind != VALUE_STACK ||
        point->frame_bytes != -arch.entry_rule.cfa_offset - sp.number)
        return false;
    for (s16 i = 0; i < FLOW_REGISTERS; i++) {
        point->result = i;
        if (state->registers[i].kind == VALUE_ENTRY && state->registers[i].number == 0)
            return true;
    }
    return false;
}

/* A debugger's `next` and `finish` break at the return address itself, so that comes last. */
int image__return_point(struct image *image, u64 return_address, struct exit_point *point)
{
    struct value_state state = {.registers[0].kind = VALUE_ENTRY};
    struct exit_point here = {.address = return_address, .condition = CONDITION_ALWAYS};
    g_autoptr(GArray) nodes = NULL;
    u64 start, end;
    int index = 1;

    if (image__function_span(image, return_address - 1, &start, &end) ||
        !(nodes = flow_graph__new(image, start, 0)))
        return -ENOENT;
    while (index < (int)nodes->len &&
           g_array_index(nodes, struct node, index).address != here.address)
        index++;
    if (index == (int)nodes->len ||
        g_array_index(nodes, struct node, index - 1).instruction.flow != FLOW_CALL)
        return -ENOENT;
    point->address = 0;
    state.registers[convention.sp] = (struct value){.kind = VALUE_STACK};
    for (int count = 0; count < MAX_INSTRUCTIONS && index != NO_NODE; count++) {
        const struct node *node = &g_array_index(nodes, struct node, index);
        u8 bytes[MAX_INSTRUCTION_BYTES];

        if (!describe(&state, &here) || heads_loop(nodes, node->address) ||
            (count && node->instruction.flow == FLOW_CALL))
            break;
        here.address = node->address;
        here.single_stepped = !node->instruction.is_emulated;
        if (!node->instruction.refuses_probes)
            *point = here;
        if ((count && !here.single_stepped) || node->instruction.flow != FLOW_NEXT ||
            !arch__apply(code__read(image, node->address, bytes, sizeof(bytes)), &state))
            break;
        index = node->next;
    }
    return point->address
               ? segments__file_offset(&image->segments, point->address, &point->file_offset)
               : -ENOENT;
}
