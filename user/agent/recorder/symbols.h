/* The dynamic symbols and relocations of a file that is loaded. */
#pragma once

#include <link.h>

#include "bpf/shared/types.h"

struct dynamic_tables {
    Elf64_Sym *symbols;
    const u32 *hash, *gnu_hash;
    const char *names;
    u64 name_bytes;
    struct {
        const Elf64_Rela *first;
        u64 count;
    } relocations[2];
};

struct dynamic_tables symbols__of(const struct dl_phdr_info *object);
u32 symbols__count(const struct dynamic_tables *tables);
/* A function of the kernel's vDSO, or NULL. */
void *symbols__find_in_vdso(const char *name);
