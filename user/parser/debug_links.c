/* What a file says of the other files that hold its debug information. */
#include <zlib.h>

#include "parser/reply.h"

#define MAX_BUILD_ID_BYTES 64
#define MAX_CHECKSUMMED_BYTES (4ULL << 30)
#define CHUNK_BYTES 16384

static u32 add_hex(struct reply *reply, const u8 *bytes, size_t size)
{
    char text[2 * MAX_BUILD_ID_BYTES + 1];

    if (size < 2 || size > MAX_BUILD_ID_BYTES)
        return NO_TEXT;
    for (size_t i = 0; i < size; i++)
        g_snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return reply__add_text(reply, text);
}

static u32 add_build_id(struct image *image, struct reply *reply)
{
    const Elf64_Shdr *section = image__section_named(image, ".note.gnu.build-id");
    g_autofree u8 *note = image__load_section(image, section);
    size_t id_at = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU);

    if (!note || section->sh_size < id_at)
        return NO_TEXT;
    return add_hex(reply, note + id_at,
                   MIN(((Elf64_Nhdr *)note)->n_descsz, section->sh_size - id_at));
}

/* The section holds a file name, and a checksum at the next multiple of four. */
static void add_link(struct image *image, struct reply *reply, struct debug_links *links)
{
    const Elf64_Shdr *section = image__section_named(image, ".gnu_debuglink");
    g_autofree char *name = image__load_section(image, section);
    size_t checksum_at = name ? (strlen(name) + 4) & ~3UL : 0;

    if (!name || checksum_at + sizeof(u32) > section->sh_size)
        return;
    links->link_name = reply__add_text(reply, name);
    memcpy(&links->link_checksum, name + checksum_at, sizeof(u32));
}

/* The section holds a path, and then a build ID. */
static void add_shared(struct image *image, struct reply *reply, struct debug_links *links)
{
    const Elf64_Shdr *section = image__section_named(image, ".gnu_debugaltlink");
    g_autofree char *path = image__load_section(image, section);
    size_t id_at = path ? strlen(path) + 1 : 0;

    if (!path || id_at > section->sh_size)
        return;
    links->shared_path = reply__add_text(reply, path);
    links->shared_build_id = add_hex(reply, (u8 *)path + id_at, section->sh_size - id_at);
}

void image__tell_debug_links(struct image *image, struct reply *reply)
{
    struct debug_links links = {
        .build_id = add_build_id(image, reply),
        .link_name = NO_TEXT,
        .shared_path = NO_TEXT,
        .shared_build_id = NO_TEXT,
        .has_debug_info =
            image__section_named(image, ".debug_info") || image__section_named(image, ".debug_str"),
        .has_symbols = image__section(image, SHT_SYMTAB) != NULL,
    };

    add_link(image, reply, &links);
    add_shared(image, reply, &links);
    REPLY_ADD(reply, links);
}

void image__tell_checksum(struct image *image, struct reply *reply)
{
    u8 chunk[CHUNK_BYTES];
    u32 checksum = 0;

    if (image->file_bytes > MAX_CHECKSUMMED_BYTES)
        return;
    for (u64 at = 0; at < image->file_bytes; at += CHUNK_BYTES) {
        size_t count = MIN(CHUNK_BYTES, image->file_bytes - at);

        if (!image__read_file(image, at, chunk, count))
            return;
        checksum = crc32(checksum, chunk, count);
    }
    REPLY_ADD(reply, checksum);
}
