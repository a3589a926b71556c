/*
 * Every library of a job is asked for a few names, so the index keeps only a hash of each name,
 * and a match is confirmed in the file.
 */
#include "elf/arch.h"
#include "elf/symbol_table.h"

#define VERSION_HIDDEN 0x8000

static const u32 table_types[] = {SHT_DYNSYM, SHT_SYMTAB};

struct symbol_index {
    struct name_hashes {
        u32 *hashes; /* one for each entry; 0 if it defines nothing */
        size_t count;
    } tables[G_N_ELEMENTS(table_types)];
    GString *imports;  /* names, each with its NUL */
    GHashTable *found; /* name -> struct symbol */
};

static u32 hash_name(const char *name)
{
    return g_str_hash(name) | 1U << 31;
}

/* A name with several versions means the default one. */
static void forget_old_versions(const struct module *module, struct name_hashes *dynamic)
{
    const Elf64_Shdr *section = module__section(module, SHT_GNU_versym);
    g_autofree u16 *versions = module__load_section(module, section);

    for (size_t i = 0; versions && i < MIN(dynamic->count, section->sh_size / sizeof(u16)); i++)
        if (versions[i] & VERSION_HIDDEN)
            dynamic->hashes[i] = 0;
}

static struct name_hashes hash_table(const struct module *module, u32 type, GString *imports)
{
    struct symbol_table table = symbol_table__load(module, type);
    struct name_hashes result = {g_new0(u32, table.count), table.count};

    for (size_t i = 0; i < table.count; i++) {
        const char *name = symbol_table__name(&table, i);

        if (name && symbol__is_defined(&table.entries[i]))
            result.hashes[i] = hash_name(name);
        else if (name && type == SHT_DYNSYM && table.entries[i].st_shndx == SHN_UNDEF &&
                 imports->len < MAX_TABLE_BYTES / 16)
            g_string_append_len(imports, name, strlen(name) + 1);
    }
    symbol_table__clear(&table);
    if (type == SHT_DYNSYM)
        forget_old_versions(module, &result);
    return result;
}

static struct symbol_index *index_of(struct module *module)
{
    if (module->index)
        return module->index;

    struct symbol_index *index = g_new0(struct symbol_index, 1);

    index->imports = g_string_new(NULL);
    index->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(table_types); i++)
        index->tables[i] = hash_table(module, table_types[i], index->imports);
    return module->index = index;
}

void symbol_index__free(struct symbol_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(table_types); i++)
        g_free(index->tables[i].hashes);
    g_string_free(index->imports, TRUE);
    g_hash_table_unref(index->found);
    g_free(index);
}

static bool read_entry_named(const struct module *module, u32 type, size_t position,
                             const char *name, Elf64_Sym *entry)
{
    const Elf64_Shdr *table = module__section(module, type);
    const Elf64_Shdr *names = module__linked_section(module, table);
    char text[MAX_SYMBOL_NAME_BYTES];
    size_t size = strlen(name) + 1;

    return size <= sizeof(text) &&
           module__read_file(module, table->sh_offset + position * sizeof(*entry), entry,
                             sizeof(*entry)) &&
           module__read_file(module, names->sh_offset + entry->st_name, text, size) &&
           memcmp(text, name, size) == 0;
}

const struct symbol *module__find_symbol(struct module *module, const char *name)
{
    struct symbol_index *index = index_of(module);
    struct symbol *symbol = g_hash_table_lookup(index->found, name);
    u32 hash = hash_name(name);

    for (size_t table = 0; !symbol && table < G_N_ELEMENTS(table_types); table++) {
        const u32 *hashes = index->tables[table].hashes;

        /* Backwards, because local symbols come first in a table. */
        for (size_t i = index->tables[table].count; i-- > 0;) {
            Elf64_Sym entry;

            if (hashes[i] != hash || !read_entry_named(module, table_types[table], i, name, &entry))
                continue;
            symbol = g_new(struct symbol, 1);
            *symbol = symbol__from_entry(&entry, g_strdup(name));
            g_hash_table_insert(index->found, (char *)symbol->name, symbol);
            break;
        }
    }
    return symbol;
}

const char *module__next_import(struct module *module, const char *previous)
{
    const GString *imports = index_of(module)->imports;
    const char *next = previous ? previous + strlen(previous) + 1 : imports->str;

    return next < imports->str + imports->len ? next : NULL;
}

bool module__imports(struct module *module, const char *prefix)
{
    for (const char *name = NULL; (name = module__next_import(module, name));)
        if (g_str_has_prefix(name, prefix))
            return true;
    return false;
}

static u64 find_slot(const struct module *module, const Elf64_Shdr *section,
                     const struct symbol_table *table, const char *name)
{
    g_autofree Elf64_Rela *entries = module__load_section(module, section);

    for (size_t i = 0; entries && i < section->sh_size / sizeof(*entries); i++)
        if (ELF64_R_TYPE(entries[i].r_info) == arch.got_relocation &&
            g_strcmp0(symbol_table__name(table, ELF64_R_SYM(entries[i].r_info)), name) == 0)
            return entries[i].r_offset;
    return 0;
}

u64 module__got_slot(struct module *module, const char *name)
{
    struct symbol_table table = symbol_table__load(module, SHT_DYNSYM);
    u64 slot = find_slot(module, module__section_named(module, ".rela.dyn"), &table, name);

    symbol_table__clear(&table);
    return slot;
}
