#include "agent/recorder/symbols.h"

#include <string.h>
#include <sys/auxv.h>

/* A table's last chain ends at its last symbol. */
static u32 count_by_gnu_hash(const u32 *table)
{
    u32 bucket_count = table[0], first_hashed = table[1], last = 0;
    const u32 *buckets = table + 4 + (u64)table[2] * 2, *chains = buckets + bucket_count;

    for (u32 i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first_hashed)
        return first_hashed;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return last + 1;
}

struct dynamic_tables symbols__of(const struct dl_phdr_info *object)
{
    struct dynamic_tables tables = {0};
    const Elf64_Dyn *tag = NULL;

    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            tag = (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    }
    for (; tag && tag->d_tag; tag++) {
        u64 number = tag->d_un.d_val;
        /* The loader relocates these tags only where it can write to them. */
        void *address = (void *)(number < object->dlpi_addr ? number + object->dlpi_addr : number);

        if (tag->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (tag->d_tag == DT_STRTAB)
            tables.names = address;
        else if (tag->d_tag == DT_STRSZ)
            tables.name_bytes = number;
        else if (tag->d_tag == DT_HASH)
            tables.hash = address;
        else if (tag->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (tag->d_tag == DT_RELA || tag->d_tag == DT_JMPREL)
            tables.relocations[tag->d_tag == DT_JMPREL].first = address;
        else if (tag->d_tag == DT_RELASZ || tag->d_tag == DT_PLTRELSZ)
            tables.relocations[tag->d_tag == DT_PLTRELSZ].count = number / sizeof(Elf64_Rela);
    }
    return tables;
}

u32 symbols__count(const struct dynamic_tables *tables)
{
    if (tables->hash)
        return tables->hash[1];
    return tables->gnu_hash ? count_by_gnu_hash(tables->gnu_hash) : 0;
}

struct vdso_search {
    const char *name;
    void *found;
};

static int search_vdso(struct dl_phdr_info *object, size_t size, void *data)
{
    struct vdso_search *search = data;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct dynamic_tables tables;

    (void)size;
    if (!header || (const char *)object->dlpi_phdr != (const char *)header + header->e_phoff)
        return false;
    tables = symbols__of(object);
    for (u32 i = 0; tables.symbols && tables.names && i < symbols__count(&tables); i++) {
        if (!strcmp(tables.names + tables.symbols[i].st_name, search->name))
            search->found = (void *)(object->dlpi_addr + tables.symbols[i].st_value);
    }
    return true;
}

void *symbols__find_in_vdso(const char *name)
{
    struct vdso_search search = {name, NULL};

    dl_iterate_phdr(search_vdso, &search);
    return search.found;
}
