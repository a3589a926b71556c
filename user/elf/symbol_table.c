#include "elf/symbol_table.h"

struct symbol_table symbol_table__load(const struct module *module, u32 type)
{
    const Elf64_Shdr *entries = module__section(module, type);
    const Elf64_Shdr *names = module__linked_section(module, entries);
    struct symbol_table table = {
        .entries = module__load_section(module, entries),
        .names = module__load_section(module, names),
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

    return *name && strnlen(name, MAX_SYMBOL_NAME_BYTES) < MAX_SYMBOL_NAME_BYTES ? name : NULL;
}

bool symbol__is_defined(const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);

    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_NOTYPE;
}

struct symbol symbol__from_entry(const Elf64_Sym *entry, const char *name)
{
    return (struct symbol){
        .name = name,
        .address = entry->st_value,
        .size = entry->st_size,
        /* An indirect function's address is that of its resolver. */
        .is_function = ELF64_ST_TYPE(entry->st_info) == STT_FUNC,
        .is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL,
    };
}
