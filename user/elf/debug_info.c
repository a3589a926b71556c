#include "elf/debug_info.h"

#include <gelf.h>

#include "base/log.h"
#include "elf/debug_files.h"
#include "elf/module_private.h"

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

struct dwarf_file {
    struct module *file; /* a reference, unless it is the module that owns this */
    Elf *elf;
    Dwarf *dwarf;
};

struct debug_info {
    const struct module *owner;
    struct dwarf_file main, shared;
    bool has_debug_frame;
    bool was_opened;
};

Elf *module__open_elf(const struct module *module)
{
    /* No linker compresses the section names, and libelf leaks a copy at each look at such. */
    if (module->section_names_index < module->section_count &&
        (module->sections[module->section_names_index].sh_flags & SHF_COMPRESSED))
        return NULL;
    elf_version(EV_CURRENT);
    return elf_begin(module->fd, ELF_C_READ, NULL);
}

static u64 loaded_bytes(const struct module *file, const GElf_Shdr *header)
{
    Elf64_Chdr compressed;

    if ((header->sh_flags & SHF_COMPRESSED) &&
        module__read_file(file, header->sh_offset, &compressed, sizeof(compressed)))
        return MAX(compressed.ch_size, header->sh_size);
    return header->sh_size;
}

/*
 * libdw loads every section that it knows, and opens whatever path .gnu_debugaltlink names. So all
 * but the needed sections are marked as empty, in memory. Returns the size of the rest.
 */
static u64 hide_unneeded_sections(const struct module *file, Elf *elf)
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

static void open_dwarf(struct dwarf_file *opened)
{
    if (!opened->file)
        return;
    opened->elf = module__open_elf(opened->file);
    if (hide_unneeded_sections(opened->file, opened->elf) <= MAX_DWARF_BYTES)
        opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
    if (opened->dwarf)
        terminate_strings(opened->elf);
    else
        log__debug("%s: the debug information is damaged or over 1 GiB", opened->file->path);
}

/* A module's reference to itself would keep it for ever. */
static struct module *hold(struct module *owner, struct module *file)
{
    owner->references -= file == owner;
    return file;
}

static struct debug_info *debug_info_of(struct module *module)
{
    if (!module->debug) {
        struct debug_info *debug = g_new0(struct debug_info, 1);

        debug->owner = module;
        debug->main.file = hold(module, debug_file__find(module));
        debug->has_debug_frame =
            debug->main.file && module__section_named(debug->main.file, ".debug_frame");
        module->debug = debug;
    }
    return module->debug;
}

Dwarf *module__dwarf(struct module *module)
{
    struct debug_info *debug = debug_info_of(module);

    if (debug->was_opened)
        return debug->main.dwarf;
    debug->was_opened = true;
    open_dwarf(&debug->main);
    if (!debug->main.dwarf)
        return NULL;
    debug->shared.file = hold(module, debug_file__find_shared(module, debug->main.file));
    open_dwarf(&debug->shared);
    if (debug->shared.dwarf)
        dwarf_setalt(debug->main.dwarf, debug->shared.dwarf);
    return debug->main.dwarf;
}

Dwarf_CFI *module__debug_frame(struct module *module)
{
    return debug_info_of(module)->has_debug_frame ? dwarf_getcfi(module__dwarf(module)) : NULL;
}

static void close_dwarf(struct dwarf_file *opened, const struct module *owner)
{
    dwarf_end(opened->dwarf);
    elf_end(opened->elf);
    if (opened->file != owner)
        module__free(opened->file);
}

void debug_info__free(struct debug_info *debug)
{
    if (!debug)
        return;
    close_dwarf(&debug->main, debug->owner);
    close_dwarf(&debug->shared, debug->owner);
    g_free(debug);
}
