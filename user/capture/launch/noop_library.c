/* The least that the dynamic linker accepts: tables in one segment, and code in another. */
#include <libelf.h>
#include <string.h>

#include "capture/launch/noop.h"

#define LARGEST_PAGE_BYTES 0x10000UL

struct front {
    Elf64_Ehdr header;
    Elf64_Phdr segments[4];
    Elf64_Dyn dynamic[6];
    guint8 code[sizeof(noop_code)];
};

/* File offsets, which are also addresses in the first segment. */
struct positions {
    size_t symbols, hash, strings, end;
    size_t code_address;
};

static struct positions lay_out(const GPtrArray *names)
{
    struct positions at = {.symbols = sizeof(struct front)};
    size_t count = names->len + 1;

    at.hash = at.symbols + count * sizeof(Elf64_Sym);
    at.strings = at.hash + (2 + 2 * count) * sizeof(Elf64_Word);
    at.end = at.strings + 1;
    for (guint i = 0; i < names->len; i++)
        at.end += strlen(names->pdata[i]) + 1;
    at.code_address =
        (at.end / LARGEST_PAGE_BYTES + 1) * LARGEST_PAGE_BYTES + offsetof(struct front, code);
    return at;
}

static Elf64_Phdr segment(Elf64_Word type, Elf64_Word flags, size_t offset, size_t address,
                          size_t bytes)
{
    return (Elf64_Phdr){type,    flags, offset, address,
                        address, bytes, bytes,  type == PT_LOAD ? LARGEST_PAGE_BYTES : 8};
}

static void write_front(struct front *front, const struct positions *at)
{
    size_t dynamic = offsetof(struct front, dynamic);

    *front = (struct front){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = noop_machine,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct front, segments),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = G_N_ELEMENTS(front->segments)},
        .segments = {segment(PT_LOAD, PF_R | PF_W, 0, 0, at->end),
                     segment(PT_LOAD, PF_R | PF_X, offsetof(struct front, code), at->code_address,
                             sizeof(noop_code)),
                     segment(PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, sizeof(front->dynamic)),
                     /* Without this one, the job's stack would be made executable. */
                     segment(PT_GNU_STACK, PF_R | PF_W, 0, 0, 0)},
        .dynamic = {{DT_HASH, {at->hash}},
                    {DT_SYMTAB, {at->symbols}},
                    {DT_SYMENT, {sizeof(Elf64_Sym)}},
                    {DT_STRTAB, {at->strings}},
                    {DT_STRSZ, {at->end - at->strings}}},
    };
    memcpy(front->code, noop_code, sizeof(noop_code));
}

GBytes *noop__library(const GPtrArray *names)
{
    struct positions at = lay_out(names);
    char *image = g_malloc0(at.end);
    Elf64_Word count = names->len + 1, name_offset = 1;
    Elf64_Sym *symbols = (Elf64_Sym *)(image + at.symbols);
    Elf64_Word *sizes = (Elf64_Word *)(image + at.hash);
    Elf64_Word *buckets = sizes + 2, *chains = buckets + count;

    write_front((struct front *)image, &at);
    sizes[0] = sizes[1] = count;
    for (Elf64_Word i = 1; i < count; i++) {
        const char *name = names->pdata[i - 1];
        Elf64_Word *bucket = &buckets[elf_hash(name) % count];

        /* There are no sections, and any index but SHN_UNDEF and SHN_ABS will do. */
        symbols[i] = (Elf64_Sym){.st_name = name_offset,
                                 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                 .st_shndx = 1,
                                 .st_value = at.code_address,
                                 .st_size = sizeof(noop_code)};
        memcpy(image + at.strings + name_offset, name, strlen(name) + 1);
        name_offset += strlen(name) + 1;
        chains[i] = *bucket;
        *bucket = i;
    }
    return g_bytes_new_take(image, at.end);
}
