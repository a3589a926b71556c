/* A file's call frame information. */
#include <errno.h>

#include "parser/arch.h"
#include "parser/debug_info.h"
#include "parser/frame_rule.h"
#include "parser/image.h"

#define MAX_ROWS_SKIPPED 64

static const char *const stub_sections[] = {".plt", ".plt.got", ".plt.sec"};

struct unwind_tables {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    bool has_debug_frame;
    const Elf64_Shdr *stubs[G_N_ELEMENTS(stub_sections)];
    GArray *functions; /* sorted struct span; NULL until needed */
};

static struct unwind_tables *tables_of(struct image *image)
{
    if (image->unwind)
        return image->unwind;

    struct unwind_tables *tables = g_new0(struct unwind_tables, 1);
    const Elf64_Shdr *section = image__section_named(image, ".eh_frame");

    if (section && section->sh_size <= MAX_TABLE_BYTES)
        tables->elf = image__open_elf(image);
    tables->eh_frame = dwarf_getcfi_elf(tables->elf);
    tables->has_debug_frame = image__section_named(image, ".debug_frame");
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        tables->stubs[i] = image__section_named(image, stub_sections[i]);
    return image->unwind = tables;
}

void unwind_tables__free(struct unwind_tables *tables)
{
    if (!tables)
        return;
    if (tables->functions)
        g_array_unref(tables->functions);
    dwarf_cfi_end(tables->eh_frame);
    elf_end(tables->elf);
    g_free(tables);
}

static bool is_in_stub(const struct unwind_tables *tables, u64 address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        if (tables->stubs[i] && address - tables->stubs[i]->sh_addr < tables->stubs[i]->sh_size)
            return true;
    return false;
}

/* Some linkers describe no PLT. Once its symbol is bound, a stub only jumps. */
static struct frame_rule stub_rule(void)
{
    s32 return_offset = arch.entry_rule.return_offset;

    return (struct frame_rule){
        .cfa = {PLACE_AT_SP, arch.entry_rule.cfa_offset},
        .fp = {PLACE_UNCHANGED, 0},
        .return_address = {return_offset ? PLACE_AT_CFA : PLACE_UNCHANGED, return_offset},
        .is_known = true,
    };
}

static bool find_row(Dwarf_CFI *table, u64 address, struct span *row, struct frame_rule *rule)
{
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Addr start, end;

    if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
        dwarf_frame_info(frame, &start, &end, NULL) < 0 || start > address || end <= address)
        return false;
    *row = (struct span){start, end};
    if (rule)
        rule->is_known = frame_rule__from_dwarf(frame, address, rule);
    return true;
}

/* After DW_CFA_restore_state, libdw gives the start of the remembered row. Its ends are right. */
static u64 true_start(Dwarf_CFI *table, struct span row, u64 address)
{
    struct span earlier;

    for (int rows = 0; rows < MAX_ROWS_SKIPPED && row.start < address; rows++) {
        if (!find_row(table, row.start, &earlier, NULL))
            break;
        if (earlier.end == row.end)
            return row.start;
        row.start = earlier.end;
    }
    return address;
}

struct frame_rule image__frame_rule(struct image *image, u64 address)
{
    const struct unwind_tables *tables = tables_of(image);
    Dwarf_CFI *table = tables->eh_frame;
    struct frame_rule rule = {0};
    struct span row;
    bool found = find_row(table, address, &row, &rule);
    bool in_stub = is_in_stub(tables, address);

    if (!found && tables->has_debug_frame) {
        table = dwarf_getcfi(image__dwarf(image));
        found = find_row(table, address, &row, &rule);
    }
    if (!found && in_stub)
        rule = stub_rule();
    /* A PLT has one row, whose rule depends on the address. */
    rule.span = found && !in_stub ? (struct span){true_start(table, row, address), row.end}
                                  : (struct span){address, address + 1};
    return rule;
}

bool image__has_frame(struct image *image, u64 address)
{
    struct frame_rule rule = image__frame_rule(image, address);

    return rule.is_known &&
           (rule.cfa.base != PLACE_AT_SP || rule.cfa.offset != arch.entry_rule.cfa_offset);
}

/* libdw does not tell an entry's range. This reads it as compilers write it: 32 bits, relative. */
static GArray *list_functions(struct image *image)
{
    static const u8 identity[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    const Elf64_Shdr *section = image__section_named(image, ".eh_frame");
    g_autofree u8 *bytes = image__load_section(image, section);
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
    g_array_sort(functions, span__compare);
    return functions;
}

int image__function_span(struct image *image, u64 address, u64 *start, u64 *end)
{
    struct unwind_tables *tables = tables_of(image);
    g_autofree Dwarf_Frame *frame = NULL;
    unsigned position;
    Dwarf_Addr row_start;

    if (!tables->functions)
        tables->functions = list_functions(image);
    if (!g_array_binary_search(tables->functions, &(struct span){address, address + 1},
                               span__compare, &position))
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
