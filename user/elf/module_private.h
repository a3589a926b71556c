/* What the files of this folder share about a module. */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "elf/module.h"

/* No table is read whole if it is larger than this. */
#define MAX_TABLE_BYTES (512UL << 20)

struct module {
    unsigned references;
    int fd;
    struct stat identity;
    const char *path; /* interned */
    int *root_fd;     /* a counted reference to the root of the process that mapped it, or NULL */
    char *soname;
    bool is_program;

    Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Shdr *sections;
    size_t section_count;
    size_t section_names_index;

    GHashTable *memos; /* a question to its answer; NULL until one is asked */

    /* Each is NULL until something needs it. */
    struct symbol_index *index;
    struct symbol_list *symbols;
    struct unwind_tables *unwind;
    struct debug_info *debug;
    struct source_lines *lines;
    GHashTable *call_targets, *slot_names;
};

/* Reads all size bytes at a file offset. */
bool module__read_file(const struct module *module, u64 offset, void *buffer, size_t size);
/* Reads up to size bytes at an address, stopping at the segment's end; returns how many. */
size_t module__read(const struct module *module, u64 address, void *buffer, size_t size);
/* A new copy of the section with a NUL after it, or NULL. */
void *module__load_section(const struct module *module, const Elf64_Shdr *section);

/* These return NULL if there is none. */
const Elf64_Phdr *module__segment(const struct module *module, u32 type);
const Elf64_Shdr *module__section(const struct module *module, u32 type);
const Elf64_Shdr *module__section_named(const struct module *module, const char *name);
const Elf64_Shdr *module__linked_section(const struct module *module, const Elf64_Shdr *section);

void symbol_index__free(struct symbol_index *index);
void symbol_list__free(struct symbol_list *list);
void unwind_tables__free(struct unwind_tables *tables);
void debug_info__free(struct debug_info *debug);
void source_lines__free(struct source_lines *lines);
