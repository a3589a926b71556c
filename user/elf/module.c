/*
 * A module's headers. Everything is read with pread: a mapping would raise SIGBUS if the file were
 * cut, and libelf keeps each table that it has once read.
 */
#include <unistd.h>

#include "elf/arch.h"
#include "elf/files.h"
#include "elf/module_private.h"

#define MAX_NAME_BYTES 256

static GSList *open_modules;

bool module__read_file(const struct module *module, u64 offset, void *buffer, size_t size)
{
    return pread(module->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static void *load(const struct module *module, u64 offset, u64 size)
{
    if (size > MAX_TABLE_BYTES || size > (u64)module->identity.st_size)
        return NULL;

    g_autofree char *bytes = g_try_malloc(size + 1);

    if (!bytes || !module__read_file(module, offset, bytes, size))
        return NULL;
    bytes[size] = '\0';
    return g_steal_pointer(&bytes);
}

void *module__load_section(const struct module *module, const Elf64_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return NULL;
    return load(module, section->sh_offset, section->sh_size);
}

const Elf64_Phdr *module__segment(const struct module *module, u32 type)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == type)
            return &module->segments[i];
    return NULL;
}

const Elf64_Shdr *module__section(const struct module *module, u32 type)
{
    for (size_t i = 0; i < module->section_count; i++)
        if (module->sections[i].sh_type == type)
            return &module->sections[i];
    return NULL;
}

const Elf64_Shdr *module__linked_section(const struct module *module, const Elf64_Shdr *section)
{
    if (!section || section->sh_link >= module->section_count)
        return NULL;
    return &module->sections[section->sh_link];
}

const Elf64_Shdr *module__section_named(const struct module *module, const char *name)
{
    if (module->section_names_index >= module->section_count)
        return NULL;

    const Elf64_Shdr *table = &module->sections[module->section_names_index];
    g_autofree char *names = module__load_section(module, table);

    for (size_t i = 0; names && i < module->section_count; i++) {
        const Elf64_Shdr *section = &module->sections[i];

        if (section->sh_name < table->sh_size && strcmp(names + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

static char *read_name(const struct module *module, const Elf64_Shdr *names, u64 position)
{
    char name[MAX_NAME_BYTES];

    if (!names || position >= names->sh_size)
        return NULL;

    size_t size = MIN(sizeof(name), names->sh_size - position);

    if (!module__read_file(module, names->sh_offset + position, name, size))
        return NULL;
    return g_strndup(name, size);
}

static void read_dynamic_section(struct module *module)
{
    const Elf64_Shdr *section = module__section(module, SHT_DYNAMIC);
    g_autofree Elf64_Dyn *tags = module__load_section(module, section);

    for (size_t i = 0; tags && i < section->sh_size / sizeof(*tags) && tags[i].d_tag; i++) {
        u64 value = tags[i].d_un.d_val;

        if (tags[i].d_tag == DT_SONAME && !module->soname)
            module->soname = read_name(module, module__linked_section(module, section), value);
        if (tags[i].d_tag == DT_FLAGS_1 && (value & DF_1_PIE))
            module->is_program = true;
    }
    /* Old linkers do not flag a PIE. Some libraries, libc for one, name an interpreter too. */
    if (module__segment(module, PT_INTERP) && !module->soname)
        module->is_program = true;
}

static bool is_native(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_machine == arch.elf_machine;
}

static bool read_headers(struct module *module)
{
    Elf64_Ehdr header;

    if (!module__read_file(module, 0, &header, sizeof(header)) || !is_native(&header))
        return false;
    module->segments = load(module, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    module->segment_count = module->segments ? header.e_phnum : 0;
    module->sections = load(module, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    module->section_count = module->sections ? header.e_shnum : 0;
    module->section_names_index = header.e_shstrndx;
    module->is_program = header.e_type == ET_EXEC;
    read_dynamic_section(module);
    return true;
}

/* A file that was rewritten in place keeps its inode, but is another module. */
static struct module *find_open_module(const struct stat *file)
{
    for (GSList *link = open_modules; link; link = link->next) {
        const struct stat *known = &((struct module *)link->data)->identity;

        if (known->st_dev == file->st_dev && known->st_ino == file->st_ino &&
            known->st_size == file->st_size && known->st_mtim.tv_sec == file->st_mtim.tv_sec &&
            known->st_mtim.tv_nsec == file->st_mtim.tv_nsec)
            return link->data;
    }
    return NULL;
}

struct module *module__new(int fd, const char *path)
{
    struct stat identity;

    if (fd < 0)
        return NULL;

    bool is_regular = fstat(fd, &identity) == 0 && S_ISREG(identity.st_mode);
    struct module *module = is_regular ? find_open_module(&identity) : NULL;

    if (module || !is_regular || identity.st_size < (off_t)sizeof(Elf64_Ehdr)) {
        close(fd);
        return module ? module__ref(module) : NULL;
    }
    module = g_new(struct module, 1);
    *module = (struct module){.references = 1, .fd = fd, .identity = identity};
    if (!read_headers(module)) {
        module__free(module);
        return NULL;
    }
    module->path = g_intern_string(path);
    open_modules = g_slist_prepend(open_modules, module);
    return module;
}

struct module *module__ref(struct module *module)
{
    module->references++;
    return module;
}

void module__release_debug_info(struct module *module)
{
    source_lines__free(g_steal_pointer(&module->lines));
    debug_info__free(g_steal_pointer(&module->debug));
}

void module__free(struct module *module)
{
    if (!module || --module->references > 0)
        return;
    open_modules = g_slist_remove(open_modules, module);
    module__release_debug_info(module);
    unwind_tables__free(module->unwind);
    symbol_list__free(module->symbols);
    symbol_index__free(module->index);
    directory__unref(module->root_fd);
    close(module->fd);
    g_clear_pointer(&module->memos, g_hash_table_unref);
    g_clear_pointer(&module->call_targets, g_hash_table_unref);
    g_clear_pointer(&module->slot_names, g_hash_table_unref);
    g_free(module->soname);
    g_free(module->sections);
    g_free(module->segments);
    g_free(module);
}

unsigned module__ask_once(struct module *module, unsigned (*question)(struct module *))
{
    gpointer answer;

    if (!module->memos)
        module->memos = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_lookup_extended(module->memos, question, NULL, &answer)) {
        answer = GUINT_TO_POINTER(question(module));
        g_hash_table_insert(module->memos, question, answer);
    }
    return GPOINTER_TO_UINT(answer);
}

int module__fd(const struct module *module)
{
    return module->fd;
}

const char *module__path(const struct module *module)
{
    return module->path;
}

const char *module__soname(const struct module *module)
{
    return module->soname;
}

bool module__is_program(const struct module *module)
{
    return module->is_program;
}
