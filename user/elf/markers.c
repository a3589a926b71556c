/* The notes that mpitrace.h leaves in a module, one for each marker. */
#include "elf/markers.h"

#include <string.h>

#include "elf/code.h"
#include "include/mpitrace.h"

#define OWNER "mpitrace"

struct __attribute__((packed)) marker_note {
    Elf64_Nhdr header;
    char owner[(sizeof(OWNER) + 3) / 4 * 4];
    u64 address;
};

/* A note may outlive its code, or be forged, and a probe inside an instruction would break it. */
static bool is_nop(const struct module *module, u64 address)
{
    u8 bytes[sizeof(arch.nop)];

    return module__read(module, address, bytes, arch.nop_bytes) == arch.nop_bytes &&
           memcmp(bytes, arch.nop, arch.nop_bytes) == 0;
}

static bool is_marker(const struct marker_note *note)
{
    return note->header.n_namesz == sizeof(OWNER) && note->header.n_descsz == sizeof(u64) &&
           memcmp(note->owner, OWNER, sizeof(OWNER)) == 0;
}

GArray *module__markers(struct module *module)
{
    GArray *markers = g_array_new(FALSE, FALSE, sizeof(struct marker));
    const Elf64_Shdr *section = module__section_named(module, MPITRACE_NOTE_SECTION);
    g_autofree struct marker_note *notes = module__load_section(module, section);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t count = notes ? MIN(section->sh_size / sizeof(*notes), MAX_MARKERS) : 0;

    for (size_t i = 0; i < count && is_marker(&notes[i]); i++) {
        struct marker marker = {.address = notes[i].address, .operation = notes[i].header.n_type};

        /* A linker that folds identical functions leaves several notes for one address. */
        if (is_nop(module, marker.address) &&
            module__file_offset(module, marker.address, &marker.file_offset) == 0 &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(marker.address)))
            g_array_append_val(markers, marker);
    }
    return markers;
}
