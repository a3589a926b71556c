/* A passing copy of .dynsym or .symtab. */
#pragma once

#include "elf/module_private.h"

/* Longer names are ignored, so that overlapping names cannot make a scan quadratic. */
#define MAX_SYMBOL_NAME_BYTES 4096

struct symbol_table {
    Elf64_Sym *entries;
    size_t count;
    char *names;
    size_t names_bytes;
};

/* Empty if the module has no readable section of the type. */
struct symbol_table symbol_table__load(const struct module *module, u32 type);
void symbol_table__clear(struct symbol_table *table);
/* NULL if the entry has no usable name. */
const char *symbol_table__name(const struct symbol_table *table, size_t index);

/* Whether the entry names code or data at an address in the module. */
bool symbol__is_defined(const Elf64_Sym *entry);
struct symbol symbol__from_entry(const Elf64_Sym *entry, const char *name);
