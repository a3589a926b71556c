/* Symbols. Their positions count through .symtab, and on through .dynsym. */
#include "parser/arch.h"
#include "parser/reply.h"
#include "parser/symbol_table.h"

#define VERSION_HIDDEN 0x8000

static const u32 table_types[] = {SHT_SYMTAB, SHT_DYNSYM};

static u64 positions_in(const struct image *image, u32 type)
{
    const Elf64_Shdr *section = image__section(image, type);
    u64 bytes = section ? section->sh_size : 0;

    return bytes <= MIN(MAX_TABLE_BYTES, image->file_bytes) ? bytes / sizeof(Elf64_Sym) : 0;
}

/* A name with several versions means the default one. */
static void forget_old_versions(struct image *image, u32 *hashes, size_t count)
{
    const Elf64_Shdr *section = image__section(image, SHT_GNU_versym);
    g_autofree u16 *versions = image__load_section(image, section);

    for (size_t i = 0; versions && i < MIN(count, section->sh_size / sizeof(u16)); i++)
        if (versions[i] & VERSION_HIDDEN)
            hashes[i] = 0;
}

static void hash_table(struct image *image, u32 type, struct reply *reply)
{
    struct symbol_table table = symbol_table__load(image, type);
    size_t count = positions_in(image, type);
    g_autofree u32 *hashes = g_new0(u32, count);

    for (size_t i = 0; i < count; i++) {
        const char *name = symbol_table__name(&table, i);

        if (name && symbol__is_defined(&table.entries[i]))
            hashes[i] = name__hash(name);
        else if (name && type == SHT_DYNSYM && table.entries[i].st_shndx == SHN_UNDEF)
            reply__add_text(reply, name);
    }
    symbol_table__clear(&table);
    if (type == SHT_DYNSYM)
        forget_old_versions(image, hashes, count);
    g_byte_array_append(reply->items, (u8 *)hashes, count * sizeof(*hashes));
}

void image__tell_name_hashes(struct image *image, struct reply *reply)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table_types); i++)
        hash_table(image, table_types[i], reply);
}

static void add_symbol(struct reply *reply, const Elf64_Sym *entry, const char *name)
{
    struct listed_symbol symbol = {
        .address = entry->st_value,
        .size = entry->st_size,
        .name = reply__add_text(reply, name),
        /* An indirect function's address is that of its resolver. */
        .is_function = ELF64_ST_TYPE(entry->st_info) == STT_FUNC,
        .is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL,
    };

    if (symbol.name != NO_TEXT)
        REPLY_ADD(reply, symbol);
}

void image__tell_symbol(struct image *image, u64 position, struct reply *reply)
{
    u64 first_dynamic = positions_in(image, SHT_SYMTAB);
    bool is_dynamic = position >= first_dynamic;
    const Elf64_Shdr *table = image__section(image, is_dynamic ? SHT_DYNSYM : SHT_SYMTAB);
    const Elf64_Shdr *names = image__linked_section(image, table);
    char name[MAX_NAME_BYTES_IN_FILE + 1] = "";
    Elf64_Sym entry;

    position -= is_dynamic ? first_dynamic : 0;
    if (names &&
        image__read_file(image, table->sh_offset + position * sizeof(entry), &entry,
                         sizeof(entry)) &&
        entry.st_name < names->sh_size &&
        image__read_file(image, names->sh_offset + entry.st_name, name,
                         MIN(sizeof(name) - 1, names->sh_size - entry.st_name)))
        add_symbol(reply, &entry, name);
}

struct named_entry {
    const Elf64_Sym *entry;
    const char *name;
};

static int compare_entries(const void *left, const void *right)
{
    const struct named_entry *a = left, *b = right;

    if (a->entry->st_value != b->entry->st_value)
        return a->entry->st_value < b->entry->st_value ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* Fills tables, which the result points into. Of two equal entries, that of .dynsym is first. */
static GArray *sort_entries(struct image *image, struct symbol_table *tables)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct named_entry));

    for (size_t table = G_N_ELEMENTS(table_types); table-- > 0;) {
        tables[table] = symbol_table__load(image, table_types[table]);
        for (size_t i = 0; i < tables[table].count; i++) {
            struct named_entry named = {&tables[table].entries[i],
                                        symbol_table__name(&tables[table], i)};

            if (named.name && symbol__is_defined(named.entry))
                g_array_append_val(entries, named);
        }
    }
    g_array_sort(entries, compare_entries);
    return entries;
}

void image__tell_symbols(struct image *image, struct reply *reply)
{
    struct symbol_table tables[G_N_ELEMENTS(table_types)];
    g_autoptr(GArray) entries = sort_entries(image, tables);
    const struct named_entry *sorted = (struct named_entry *)entries->data;

    for (guint i = 0; i < entries->len; i++)
        if (i == 0 || compare_entries(&sorted[i - 1], &sorted[i]) != 0)
            add_symbol(reply, sorted[i].entry, sorted[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        symbol_table__clear(&tables[i]);
}

GArray *image__function_symbols(struct image *image)
{
    struct symbol_table tables[G_N_ELEMENTS(table_types)];
    g_autoptr(GArray) entries = sort_entries(image, tables);
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct span last = {0};

    for (guint i = 0; i < entries->len; i++) {
        const Elf64_Sym *entry = g_array_index(entries, struct named_entry, i).entry;

        if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_size &&
            entry->st_value >= last.end) {
            last = (struct span){entry->st_value, entry->st_value + entry->st_size};
            g_array_append_val(functions, last);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        symbol_table__clear(&tables[i]);
    return functions;
}

u64 image__got_slot(struct image *image, const char *name)
{
    struct symbol_table table = symbol_table__load(image, SHT_DYNSYM);
    const Elf64_Shdr *section = image__section_named(image, ".rela.dyn");
    g_autofree Elf64_Rela *entries = image__load_section(image, section);
    u64 slot = 0;

    for (size_t i = 0; entries && !slot && i < section->sh_size / sizeof(*entries); i++)
        if (ELF64_R_TYPE(entries[i].r_info) == arch.got_relocation &&
            g_strcmp0(symbol_table__name(&table, ELF64_R_SYM(entries[i].r_info)), name) == 0)
            slot = entries[i].r_offset;
    symbol_table__clear(&table);
    return slot;
}
