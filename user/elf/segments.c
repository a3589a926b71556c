/* How a module's addresses, its file offsets and a process's addresses relate. */
#include <errno.h>
#include <unistd.h>

#include "elf/module_private.h"

static const Elf64_Phdr *segment_at(const struct module *module, u64 address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

int module__file_offset(const struct module *module, u64 address, u64 *offset)
{
    const Elf64_Phdr *segment = segment_at(module, address);

    if (!segment)
        return -ENOENT;
    *offset = segment->p_offset + (address - segment->p_vaddr);
    return 0;
}

size_t module__read(const struct module *module, u64 address, void *buffer, size_t size)
{
    const Elf64_Phdr *segment = segment_at(module, address);

    if (!segment)
        return 0;

    u64 position = address - segment->p_vaddr;

    size = MIN(size, segment->p_filesz - position);
    return module__read_file(module, segment->p_offset + position, buffer, size) ? size : 0;
}

int module__load_bias(const struct module *module, u64 start, u64 file_offset, u64 *bias)
{
    u64 page_mask = (u64)getpagesize() - 1;

    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            file_offset >= (segment->p_offset & ~page_mask) &&
            file_offset < segment->p_offset + segment->p_filesz) {
            *bias = start - (segment->p_vaddr - segment->p_offset + file_offset);
            return 0;
        }
    }
    return -ENOENT;
}

int module__writable_span(const struct module *module, u64 *start, u64 *end)
{
    u64 lowest = UINT64_MAX, highest = 0;

    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            lowest = MIN(lowest, segment->p_vaddr);
            highest = MAX(highest, segment->p_vaddr + segment->p_memsz);
        }
    }
    if (lowest >= highest)
        return -ENOENT;
    *start = lowest;
    *end = highest;
    return 0;
}
