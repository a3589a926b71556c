/* A forward analysis that keeps, where paths meet, only what holds on all of them. */
#include "parser/code.h"
#include "parser/value_state.h"

#define MAX_FLOW_BYTES (128 << 10)
#define MAX_BLOCKS 4096
#define MAX_STEPS 200000

struct block {
    struct value_state state; /* at its start */
    bool reached, changed;
    bool is_orphan; /* only a jump through a table can lead here */
};

struct analysis {
    struct code code;
    GHashTable *blocks; /* by address */
    bool changed;
};

static struct block *block_at(const struct analysis *analysis, u64 address)
{
    return g_hash_table_lookup(analysis->blocks, GSIZE_TO_POINTER(address));
}

static void add_block(struct analysis *analysis, u64 address, bool is_orphan)
{
    struct block *block = block_at(analysis, address);

    if (block) {
        block->is_orphan &= is_orphan;
    } else if (address - analysis->code.address < analysis->code.size) {
        block = g_new0(struct block, 1);
        block->is_orphan = is_orphan;
        g_hash_table_insert(analysis->blocks, GSIZE_TO_POINTER(address), block);
    }
}

static bool find_blocks(struct analysis *analysis)
{
    struct instruction instruction;
    bool falls_here = false;

    add_block(analysis, analysis->code.address, false);
    for (struct code code = analysis->code; code.size;
         code = code__after(code, instruction.length)) {
        if (!arch__decode(code, &instruction) || g_hash_table_size(analysis->blocks) > MAX_BLOCKS)
            return false;
        if (!falls_here && instruction.is_padding)
            continue;
        if (!falls_here)
            add_block(analysis, code.address, true);
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
            add_block(analysis, instruction.target, false);
        falls_here = instruction.flow != FLOW_JUMP && instruction.flow != FLOW_RETURN;
    }
    return true;
}

static bool meet(struct value *known, struct value other)
{
    struct value before = *known;

    if (value__same(*known, other))
        known->narrow |= other.narrow;
    else
        known->kind = VALUE_UNKNOWN;
    return known->kind != before.kind || known->narrow != before.narrow;
}

static struct value in_slot(const struct value_state *state, s64 offset)
{
    for (int i = 0; i < FLOW_SLOTS; i++)
        if (state->slots[i].value.kind && state->slots[i].offset == offset)
            return state->slots[i].value;
    return (struct value){0};
}

static void flow_into(struct analysis *analysis, struct block *block,
                      const struct value_state *state)
{
    if (!block)
        return;

    struct value sp = state->registers[convention.sp];
    struct value own_sp = block->state.registers[convention.sp];

    if (!block->reached) {
        block->state = *state;
        block->reached = block->changed = true;
    }
    /* No true path arrives with another depth of stack: this one follows a call like abort(). */
    if (sp.kind != VALUE_STACK || own_sp.kind != VALUE_STACK || value__same(sp, own_sp)) {
        for (int i = 0; i < FLOW_REGISTERS; i++)
            block->changed |= meet(&block->state.registers[i], state->registers[i]);
        for (struct slot *slot = block->state.slots; slot < block->state.slots + FLOW_SLOTS; slot++)
            block->changed |= slot->value.kind && meet(&slot->value, in_slot(state, slot->offset));
    }
    analysis->changed |= block->changed;
}

static void flow_into_orphans(struct analysis *analysis, const struct value_state *state)
{
    GHashTableIter blocks;
    struct block *block;

    g_hash_table_iter_init(&blocks, analysis->blocks);
    while (g_hash_table_iter_next(&blocks, NULL, (gpointer *)&block))
        if (block->is_orphan)
            flow_into(analysis, block, state);
}

/* Returns whether the next instruction follows. */
static bool follow(struct analysis *analysis, const struct instruction *instruction,
                   const struct value_state *state, int *steps)
{
    struct value sp = state->registers[convention.sp];
    bool is_tail_call = instruction->slot || (sp.kind == VALUE_STACK && !sp.number);

    if (instruction->flow == FLOW_JUMP && !instruction->target && !is_tail_call) {
        flow_into_orphans(analysis, state);
        *steps += (int)g_hash_table_size(analysis->blocks);
    } else if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) {
        flow_into(analysis, block_at(analysis, instruction->target), state);
    }
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_RETURN;
}

static bool run(struct analysis *analysis, u64 return_address, struct value_state *result)
{
    struct instruction instruction;
    struct value_state state = {0};
    bool found = false;

    for (int steps = 0; analysis->changed;) {
        bool is_live = false;

        analysis->changed = false;
        for (struct code code = analysis->code; code.size;
             code = code__after(code, instruction.length)) {
            struct block *block = block_at(analysis, code.address);

            if (!arch__decode(code, &instruction) || ++steps > MAX_STEPS)
                return false;
            if (block) {
                if (is_live)
                    flow_into(analysis, block, &state);
                is_live = block->changed;
                block->changed = false;
                if (is_live)
                    state = block->state;
            }
            if (is_live && code.address + instruction.length == return_address) {
                *result = state;
                found = instruction.flow == FLOW_CALL;
            }
            if (is_live && !arch__apply(code, &state))
                return false;
            is_live = is_live && follow(analysis, &instruction, &state, &steps);
        }
    }
    return found;
}

bool image__values_at_call(struct image *image, u64 return_address, struct value_state *state)
{
    struct value_state entry = {0};
    u64 start, end;

    if (image__function_span(image, return_address - 1, &start, &end) ||
        end - start > MAX_FLOW_BYTES)
        return false;

    g_autofree u8 *buffer = g_malloc(end - start);
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct analysis analysis = {code__read(image, start, buffer, end - start), blocks, false};

    if (!find_blocks(&analysis))
        return false;
    for (int i = 0; i < FLOW_REGISTERS; i++)
        entry.registers[i] = (struct value){.number = i, .kind = VALUE_ENTRY};
    entry.registers[convention.sp] = (struct value){.kind = VALUE_STACK};
    flow_into(&analysis, block_at(&analysis, start), &entry);
    return run(&analysis, return_address, state);
}
