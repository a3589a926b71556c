/* Where jumps and calls lead. */
#include <errno.h>

#include "elf/code.h"
#include "elf/symbol_table.h"

#define MAX_STUB_BYTES 32
#define MAX_REMEMBERED_CALLS 16384

static u64 stub_slot(const struct module *module, u64 address)
{
    u8 bytes[MAX_STUB_BYTES];

    return arch__stub_slot(code__read(module, address, bytes, sizeof(bytes)));
}

u64 module__jump_target(struct module *module, const struct symbol *function)
{
    u8 bytes[MAX_STUB_BYTES];
    struct code code = code__read(module, function->address, bytes, sizeof(bytes));
    struct instruction jump;

    if (arch__decode(code, &jump) && jump.is_landing_pad)
        code = code__after(code, jump.length);
    if (!arch__decode(code, &jump) || jump.flow != FLOW_JUMP || !jump.target)
        return 0;
    if (jump.target - function->address < function->size || stub_slot(module, jump.target))
        return 0;
    return jump.target;
}

static int find_function_start(struct module *module, u64 address, u64 *start)
{
    u64 end;

    if (module__function_span(module, address, start, &end) == 0)
        return 0;

    const struct symbol *symbol = module__symbol_at(module, address);

    if (!symbol)
        return -ENOENT;
    *start = symbol->address;
    return 0;
}

/* Instructions of varying length cannot be read backwards, so this starts at the function's. */
static bool decode_before(struct module *module, u64 end, struct instruction *last)
{
    u64 start;

    if (find_function_start(module, end - 1, &start) != 0 || end - start > MAX_FUNCTION_BYTES)
        return false;

    g_autofree u8 *buffer = g_malloc(end - start);
    struct code code = code__read(module, start, buffer, end - start);

    while (code.size > 0 && arch__decode(code, last))
        code = code__after(code, last->length);
    return code.address == end;
}

static struct call_target target_of(const struct module *module,
                                    const struct instruction *instruction)
{
    u64 slot = instruction->target ? stub_slot(module, instruction->target) : instruction->slot;

    return (struct call_target){slot ? slot : instruction->target, slot != 0};
}

int module__call_target(struct module *module, u64 return_address, struct call_target *target)
{
    gpointer key = GSIZE_TO_POINTER(return_address);
    struct call_target *known;

    if (!module->call_targets)
        module->call_targets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    known = g_hash_table_lookup(module->call_targets, key);
    if (!known) {
        struct instruction call = {0};

        if (g_hash_table_size(module->call_targets) >= MAX_REMEMBERED_CALLS)
            g_hash_table_remove_all(module->call_targets);
        known = g_new0(struct call_target, 1);
        if (decode_before(module, return_address, &call) && call.flow == FLOW_CALL)
            *known = target_of(module, &call);
        g_hash_table_insert(module->call_targets, key, known);
    }
    *target = *known;
    return target->address ? 0 : -ENOENT;
}

GArray *module__tail_jumps(struct module *module, u64 function)
{
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(struct tail_jump));
    struct instruction next;
    u64 start, end;

    if (module__function_span(module, function, &start, &end) || end - start > MAX_FUNCTION_BYTES)
        return jumps;

    g_autofree u8 *buffer = g_malloc(end - start);

    for (struct code code = code__read(module, start, buffer, end - start);
         code.size > 0 && arch__decode(code, &next); code = code__after(code, next.length)) {
        if ((next.flow != FLOW_JUMP && next.flow != FLOW_BRANCH) ||
            (next.target >= start && next.target < end))
            continue;

        struct tail_jump jump = {code.address + next.length, target_of(module, &next)};

        if (jump.target.address)
            g_array_append_val(jumps, jump);
    }
    return jumps;
}

static void name_slots(struct module *module, const struct symbol_table *table,
                       const char *section_name)
{
    const Elf64_Shdr *section = module__section_named(module, section_name);
    g_autofree Elf64_Rela *entries = module__load_section(module, section);

    for (size_t i = 0; entries && i < section->sh_size / sizeof(*entries); i++) {
        size_t symbol = ELF64_R_SYM(entries[i].r_info);
        const char *name = symbol_table__name(table, symbol);
        /* Of .rela.dyn, only what -fno-plt puts there; the rest is data, and there is much. */
        bool is_call = ELF64_R_TYPE(entries[i].r_info) == arch.got_relocation ||
                       g_str_equal(section_name, ".rela.plt");

        if (name && is_call)
            g_hash_table_insert(module->slot_names, GSIZE_TO_POINTER(entries[i].r_offset),
                                g_strdup(name));
    }
}

const char *module__target_name(struct module *module, const struct call_target *target)
{
    if (!target->through_slot) {
        const struct symbol *symbol = module__symbol_at(module, target->address);

        return symbol ? symbol->name : NULL;
    }
    if (!module->slot_names) {
        struct symbol_table table = symbol_table__load(module, SHT_DYNSYM);

        module->slot_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        name_slots(module, &table, ".rela.plt");
        name_slots(module, &table, ".rela.dyn");
        symbol_table__clear(&table);
    }
    return g_hash_table_lookup(module->slot_names, GSIZE_TO_POINTER(target->address));
}
