/* A passing copy of .dynsym or .symtab. */
#pragma once

#include "parser/image.h"

struct symbol_table {
    Elf64_Sym *entries;
    size_t count;
    char *names;
    size_t names_bytes;
};

/* Empty if the file has no readable section of the type. */
struct symbol_table symbol_table__load(struct image *image, u32 type);
void symbol_table__clear(struct symbol_table *table);
/* NULL if it has none, or so long a one that overlapping names could make a scan quadratic. */
const char *symbol_table__name(const struct symbol_table *table, size_t index);

/* Whether the entry names code or data at an address in the file. */
bool symbol__is_defined(const Elf64_Sym *entry);
