/*
 * A file's headers. Everything is read with pread: a mapping would raise SIGBUS if the file were
 * cut, and libelf keeps each table that it has once read.
 */
#include "parser/image.h"

#include <sys/stat.h>
#include <unistd.h>

#include "parser/arch.h"

#define MAX_SONAME_BYTES 256

bool image__read_file(const struct image *image, u64 offset, void *buffer, size_t size)
{
    return pread(image->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static void *load(const struct image *image, u64 offset, u64 size)
{
    if (size > MAX_TABLE_BYTES || size > image->file_bytes)
        return NULL;

    g_autofree char *bytes = g_try_malloc(size + 1);

    if (!bytes || !image__read_file(image, offset, bytes, size))
        return NULL;
    bytes[size] = '\0';
    return g_steal_pointer(&bytes);
}

void *image__load_section(struct image *image, const Elf64_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return NULL;

    void *bytes = load(image, section->sh_offset, section->sh_size);

    image->is_damaged |= !bytes;
    return bytes;
}

size_t image__read(const struct image *image, u64 address, void *buffer, size_t size)
{
    const struct segment *segment = segments__at(&image->segments, address);

    if (!segment)
        return 0;

    u64 position = address - segment->address;

    size = MIN(size, segment->file_bytes - position);
    return image__read_file(image, segment->file_offset + position, buffer, size) ? size : 0;
}

const Elf64_Shdr *image__section(const struct image *image, u32 type)
{
    for (size_t i = 0; i < image->section_count; i++)
        if (image->sections[i].sh_type == type)
            return &image->sections[i];
    return NULL;
}

const Elf64_Shdr *image__linked_section(const struct image *image, const Elf64_Shdr *section)
{
    if (!section || section->sh_link >= image->section_count)
        return NULL;
    return &image->sections[section->sh_link];
}

const Elf64_Shdr *image__section_named(struct image *image, const char *name)
{
    if (image->section_names_index >= image->section_count)
        return NULL;

    const Elf64_Shdr *table = &image->sections[image->section_names_index];
    g_autofree char *names = image__load_section(image, table);

    for (size_t i = 0; names && i < image->section_count; i++) {
        const Elf64_Shdr *section = &image->sections[i];

        if (section->sh_name < table->sh_size && strcmp(names + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

static char *read_name(const struct image *image, const Elf64_Shdr *names, u64 position)
{
    char name[MAX_SONAME_BYTES];

    if (!names || position >= names->sh_size)
        return NULL;

    size_t size = MIN(sizeof(name), names->sh_size - position);

    if (!image__read_file(image, names->sh_offset + position, name, size))
        return NULL;
    return g_strndup(name, size);
}

static void read_dynamic_section(struct image *image, bool has_interpreter)
{
    const Elf64_Shdr *section = image__section(image, SHT_DYNAMIC);
    g_autofree Elf64_Dyn *tags = image__load_section(image, section);

    for (size_t i = 0; tags && i < section->sh_size / sizeof(*tags) && tags[i].d_tag; i++) {
        u64 value = tags[i].d_un.d_val;

        if (tags[i].d_tag == DT_SONAME && !image->soname)
            image->soname = read_name(image, image__linked_section(image, section), value);
        if (tags[i].d_tag == DT_FLAGS_1 && (value & DF_1_PIE))
            image->is_program = true;
    }
    /* Old linkers do not flag a PIE. Some libraries, libc for one, name an interpreter too. */
    if (has_interpreter && !image->soname)
        image->is_program = true;
}

static bool is_native(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_machine == arch.elf_machine;
}

/* Returns whether the file names an interpreter. */
static bool read_segments(struct image *image, const Elf64_Ehdr *header)
{
    g_autofree Elf64_Phdr *all = load(image, header->e_phoff, header->e_phnum * sizeof(*all));
    struct segments *segments = &image->segments;
    bool has_interpreter = false;

    for (const Elf64_Phdr *it = all; all && it < all + header->e_phnum; it++) {
        has_interpreter |= it->p_type == PT_INTERP;
        if (it->p_type == PT_LOAD && segments->count < MAX_SEGMENTS)
            segments->list[segments->count++] =
                (struct segment){it->p_vaddr, it->p_offset, it->p_filesz, it->p_memsz, it->p_flags};
    }
    return has_interpreter;
}

struct image *image__new(int fd)
{
    struct image *image = g_new0(struct image, 1);
    struct stat status;
    Elf64_Ehdr header;

    image->fd = fd;
    image->is_damaged = !image__read_file(image, 0, &header, sizeof(header));
    image->is_native = !image->is_damaged && is_native(&header);
    if (!image->is_native)
        return image;
    /* A file server may tell this process nothing of a file that it lets it read. */
    image->file_bytes = fstat(fd, &status) == 0 ? (u64)status.st_size : UINT64_MAX;
    image->sections = load(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    image->section_count = image->sections ? header.e_shnum : 0;
    image->is_damaged = image->section_count != header.e_shnum;
    image->section_names_index = header.e_shstrndx;
    image->is_program = header.e_type == ET_EXEC;
    read_dynamic_section(image, read_segments(image, &header));
    return image;
}
