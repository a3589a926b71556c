#include "parser/symbol_table.h"

struct symbol_table symbol_table__load(struct image *image, u32 type)
{
    const Elf64_Shdr *entries = image__section(image, type);
    const Elf64_Shdr *names = image__linked_section(image, entries);
    struct symbol_table table = {
        .entries = image__load_section(image, entries),
        .names = image__load_section(image, names),
    };

    if (table.entries && table.names) {
        table.count = entries->sh_size / sizeof(Elf64_Sym);
        table.names_bytes = names->sh_size;
    }
    return table;
}

void symbol_table__clear(struct symbol_table *table)
{
    g_free(table->entries);
    g_free(table->names);
    *table = (struct symbol_table){0};
}

const char *symbol_table__name(const struct symbol_table *table, size_t index)
{
    if (index >= table->count || table->entries[index].st_name >= table->names_bytes)
        return NULL;

    const char *name = table->names + table->entries[index].st_name;

    return *name && strnlen(name, MAX_NAME_BYTES_IN_FILE) < MAX_NAME_BYTES_IN_FILE ? name : NULL;
}

bool symbol__is_defined(const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);

    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_NOTYPE;
}
