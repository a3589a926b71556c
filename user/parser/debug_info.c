#include "parser/debug_info.h"

#include <gelf.h>

#define MAX_DWARF_BYTES (1ULL << 30)

static const char *const needed_sections[] = {
    ".debug_abbrev",
    ".debug_addr",
    ".debug_frame",
    ".debug_info",
    ".debug_line",
    ".debug_line_str",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
    NULL,
};

struct debug_info {
    Elf *elf;
    Dwarf *dwarf;
};

Elf *image__open_elf(const struct image *image)
{
    /* No linker compresses the section names, and libelf leaks a copy at each look at such. */
    if (image->section_names_index < image->section_count &&
        (image->sections[image->section_names_index].sh_flags & SHF_COMPRESSED))
        return NULL;
    elf_version(EV_CURRENT);
    return elf_begin(image->fd, ELF_C_READ, NULL);
}

static u64 loaded_bytes(const struct image *file, const GElf_Shdr *header)
{
    Elf64_Chdr compressed;

    if ((header->sh_flags & SHF_COMPRESSED) &&
        image__read_file(file, header->sh_offset, &compressed, sizeof(compressed)))
        return MAX(compressed.ch_size, header->sh_size);
    return header->sh_size;
}

/*
 * libdw loads every section that it knows, and opens whatever path .gnu_debugaltlink names. So all
 * but the needed sections are marked as empty, in memory. Returns the size of the rest.
 */
static u64 hide_unneeded_sections(const struct image *file, Elf *elf)
{
    size_t names;
    u64 total = 0;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (!gelf_getshdr(section, &header))
            return UINT64_MAX;

        const char *name = elf_strptr(elf, names, header.sh_name);

        if (name && g_strv_contains(needed_sections, name)) {
            total += MIN(loaded_bytes(file, &header), MAX_DWARF_BYTES + 1);
        } else if (elf_ndxscn(section) != names) {
            header.sh_type = SHT_NOBITS;
            if (!gelf_update_shdr(section, &header))
                return UINT64_MAX;
        }
    }
    return total;
}

/* libdw 0.188 trusts a string section to end in a NUL. The data is libelf's copy on the heap. */
static void terminate_strings(Elf *elf)
{
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && g_str_has_suffix(name, "_str") ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf && data->d_size > 0)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
}

Dwarf *image__dwarf(struct image *image)
{
    if (image->debug)
        return image->debug->dwarf;

    struct debug_info *debug = image->debug = g_new0(struct debug_info, 1);

    debug->elf = image__open_elf(image);
    if (hide_unneeded_sections(image, debug->elf) <= MAX_DWARF_BYTES)
        debug->dwarf = dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL);
    if (debug->dwarf)
        terminate_strings(debug->elf);
    return debug->dwarf;
}

void debug_info__free(struct debug_info *debug)
{
    if (!debug)
        return;
    dwarf_end(debug->dwarf);
    elf_end(debug->elf);
    g_free(debug);
}
