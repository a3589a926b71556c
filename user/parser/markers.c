/* The notes that mpitrace.h leaves in a image, one for each marker. */
#include <string.h>

#include "include/mpitrace.h"
#include "parser/code.h"

#define OWNER "mpitrace"

struct __attribute__((packed)) marker_note {
    Elf64_Nhdr header;
    char owner[(sizeof(OWNER) + 3) / 4 * 4];
    u64 address;
};

/* A note may outlive its code, or be forged, and a probe inside an instruction would break it. */
static bool is_nop(const struct image *image, u64 address)
{
    u8 bytes[sizeof(arch.nop)];

    return image__read(image, address, bytes, arch.nop_bytes) == arch.nop_bytes &&
           memcmp(bytes, arch.nop, arch.nop_bytes) == 0;
}

static bool is_marker(const struct marker_note *note)
{
    return note->header.n_namesz == sizeof(OWNER) && note->header.n_descsz == sizeof(u64) &&
           memcmp(note->owner, OWNER, sizeof(OWNER)) == 0;
}

GArray *image__markers(struct image *image)
{
    GArray *markers = g_array_new(FALSE, FALSE, sizeof(struct marker));
    const Elf64_Shdr *section = image__section_named(image, MPITRACE_NOTE_SECTION);
    g_autofree struct marker_note *notes = image__load_section(image, section);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t count = notes ? MIN(section->sh_size / sizeof(*notes), MAX_MARKERS) : 0;

    for (size_t i = 0; i < count && is_marker(&notes[i]); i++) {
        struct marker marker = {.address = notes[i].address, .operation = notes[i].header.n_type};

        /* A linker that folds identical functions leaves several notes for one address. */
        if (is_nop(image, marker.address) && segments__is_code(&image->segments, marker.address) &&
            segments__file_offset(&image->segments, marker.address, &marker.file_offset) == 0 &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(marker.address)))
            g_array_append_val(markers, marker);
    }
    return markers;
}
