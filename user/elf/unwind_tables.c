/* A module's call frame information, behind a cache that keeps a stack walk away from libdw. */
#include <errno.h>

#include "elf/arch.h"
#include "elf/debug_info.h"
#include "elf/frame_rule.h"
#include "elf/module_private.h"

#define CACHE_BITS 14

static const char *const stub_sections[] = {".plt", ".plt.got", ".plt.sec"};

struct span {
    u64 start, end;
};

struct unwind_tables {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    const Elf64_Shdr *stubs[G_N_ELEMENTS(stub_sections)];
    GArray *functions; /* sorted struct span; NULL until needed */
};

static struct cached_rule {
    const struct unwind_tables *tables;
    u64 address;
    struct frame_rule rule;
    bool is_known;
} cache[1 << CACHE_BITS];

static struct unwind_tables *tables_of(struct module *module)
{
    if (module->unwind)
        return module->unwind;

    struct unwind_tables *tables = g_new0(struct unwind_tables, 1);
    const Elf64_Shdr *section = module__section_named(module, ".eh_frame");

    if (section && section->sh_size <= MAX_TABLE_BYTES)
        tables->elf = module__open_elf(module);
    tables->eh_frame = dwarf_getcfi_elf(tables->elf);
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        tables->stubs[i] = module__section_named(module, stub_sections[i]);
    return module->unwind = tables;
}

void unwind_tables__free(struct unwind_tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(cache); i++)
        if (cache[i].tables == tables)
            cache[i].tables = NULL;
    if (tables->functions)
        g_array_unref(tables->functions);
    dwarf_cfi_end(tables->eh_frame);
    elf_end(tables->elf);
    g_free(tables);
}

/* Some linkers describe no PLT. Once its symbol is bound, a stub only jumps. */
static bool find_stub_rule(const struct unwind_tables *tables, u64 address, struct frame_rule *rule)
{
    s32 return_offset = arch.entry_rule.return_offset;

    *rule = (struct frame_rule){
        .cfa = {PLACE_AT_SP, arch.entry_rule.cfa_offset},
        .fp = {PLACE_UNCHANGED, 0},
        .return_address = {return_offset ? PLACE_AT_CFA : PLACE_UNCHANGED, return_offset},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        if (tables->stubs[i] && address - tables->stubs[i]->sh_addr < tables->stubs[i]->sh_size)
            return true;
    return false;
}

static bool find_rule(struct module *module, u64 address, struct frame_rule *rule)
{
    g_autofree Dwarf_Frame *frame = NULL;

    if (dwarf_cfi_addrframe(module->unwind->eh_frame, address, &frame) == 0 ||
        dwarf_cfi_addrframe(module__debug_frame(module), address, &frame) == 0)
        return frame_rule__from_dwarf(frame, address, rule);
    return find_stub_rule(module->unwind, address, rule);
}

const struct frame_rule *module__frame_rule(struct module *module, u64 address)
{
    const struct unwind_tables *tables = tables_of(module);
    u64 hash = (address + (uintptr_t)tables) * 0x9e3779b97f4a7c15;
    struct cached_rule *entry = &cache[hash >> (64 - CACHE_BITS)];

    if (entry->tables != tables || entry->address != address) {
        *entry = (struct cached_rule){.tables = tables, .address = address};
        entry->is_known = find_rule(module, address, &entry->rule);
    }
    return entry->is_known ? &entry->rule : NULL;
}

static bool is_simple(struct place place)
{
    return place.base == PLACE_UNCHANGED || (place.base == PLACE_AT_CFA && place.offset != 0);
}

int module__unwind_rule(struct module *module, u64 address, struct unwind_rule *rule)
{
    const struct frame_rule *full = module__frame_rule(module, address);

    if (full && full->is_outermost) {
        *rule = (struct unwind_rule){.base = UNWIND_END};
        return 0;
    }
    if (!full || full->cfa_is_stored || !is_simple(full->fp) || !is_simple(full->return_address))
        return -ENOENT;
    *rule = (struct unwind_rule){
        .base = full->cfa.base == PLACE_AT_SP ? UNWIND_FROM_SP : UNWIND_FROM_FP,
        .cfa_offset = full->cfa.offset,
        .fp_offset = full->fp.offset,
        .return_offset = full->return_address.offset,
    };
    return 0;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return a->end <= b->start ? -1 : a->start >= b->end;
}

/* libdw does not tell an entry's range. This reads it as compilers write it: 32 bits, relative. */
static GArray *list_functions(const struct module *module)
{
    static const u8 identity[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    const Elf64_Shdr *section = module__section_named(module, ".eh_frame");
    g_autofree u8 *bytes = module__load_section(module, section);
    Elf_Data data = {.d_buf = bytes, .d_size = bytes ? section->sh_size : 0};
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct span));
    Dwarf_CFI_Entry entry;

    for (Dwarf_Off at = 0; bytes && dwarf_next_cfi(identity, &data, true, at, &at, &entry) == 0;) {
        struct {
            s32 start;
            u32 size;
        } range;

        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof(range))
            continue;
        memcpy(&range, entry.fde.start, sizeof(range));

        u64 start = section->sh_addr + (entry.fde.start - bytes) + range.start;

        if (range.size > 0)
            g_array_append_vals(functions, &(struct span){start, start + range.size}, 1);
    }
    g_array_sort(functions, compare_spans);
    return functions;
}

int module__function_span(struct module *module, u64 address, u64 *start, u64 *end)
{
    struct unwind_tables *tables = tables_of(module);
    g_autofree Dwarf_Frame *frame = NULL;
    unsigned position;
    Dwarf_Addr row_start;

    if (!tables->functions)
        tables->functions = list_functions(module);
    if (!g_array_binary_search(tables->functions, &(struct span){address, address + 1},
                               compare_spans, &position))
        return -ENOENT;

    struct span span = g_array_index(tables->functions, struct span, position);

    /* libdw knows every encoding, so it exposes an entry that was misread. */
    if (dwarf_cfi_addrframe(tables->eh_frame, span.start, &frame) != 0 ||
        dwarf_frame_info(frame, &row_start, NULL, NULL) < 0 || row_start != span.start)
        return -ENOENT;
    *start = span.start;
    *end = span.end;
    return 0;
}
