#include "elf/debug_files.h"

#include <fcntl.h>
#include <zlib.h>

#include "elf/files.h"
#include "elf/module_private.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_BUILD_ID_BYTES 64
#define MAX_CHECKSUMMED_BYTES (4LL << 30)
#define CHUNK_BYTES 16384

/* What a candidate must have: this build ID if there is one, else this checksum. */
struct wanted {
    const struct module *module;
    const char *build_id;
    u32 crc;
};

static char *hex(const u8 *bytes, size_t size)
{
    if (size < 2 || size > MAX_BUILD_ID_BYTES)
        return NULL;

    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

static char *build_id_of(const struct module *module)
{
    const Elf64_Shdr *section = module__section_named(module, ".note.gnu.build-id");
    g_autofree u8 *note = module__load_section(module, section);
    size_t id_at = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU);

    if (!note || section->sh_size < id_at)
        return NULL;
    return hex(note + id_at, MIN(((Elf64_Nhdr *)note)->n_descsz, section->sh_size - id_at));
}

static bool has_crc(const struct module *file, u32 expected)
{
    u8 chunk[CHUNK_BYTES];
    off_t size = file->identity.st_size;
    uLong crc = 0;

    if (size > MAX_CHECKSUMMED_BYTES)
        return false;
    for (off_t at = 0; at < size; at += CHUNK_BYTES) {
        size_t count = MIN(CHUNK_BYTES, size - at);

        if (!module__read_file(file, at, chunk, count))
            return false;
        crc = crc32(crc, chunk, count);
    }
    return crc == expected;
}

static bool has_debug_info(const struct module *file)
{
    return module__section_named(file, ".debug_info") ||
           module__section_named(file, ".debug_str") || module__section_named(file, ".debug_frame");
}

static struct module *try_file(const struct wanted *wanted, int directory_fd, const char *name,
                               const char *path)
{
    const struct stat *owner = &wanted->module->identity;
    int fd = file__open_for(file__locate(directory_fd, name), owner->st_uid, owner->st_gid);
    struct module *file = module__new(fd, path);

    if (!file)
        return NULL;

    g_autofree char *build_id = build_id_of(file);

    if (has_debug_info(file) && (wanted->build_id ? g_strcmp0(build_id, wanted->build_id) == 0
                                                  : has_crc(file, wanted->crc)))
        return file;
    module__free(file);
    return NULL;
}

/* Under the process's root, then under the tracer's. */
static struct module *try_path(const struct wanted *wanted, const char *path)
{
    const int *root_fd = wanted->module->root_fd;
    struct module *file = NULL;

    if (root_fd && g_path_is_absolute(path))
        file = try_file(wanted, *root_fd, g_path_skip_root(path), path);
    return file ? file : try_file(wanted, AT_FDCWD, path, path);
}

static struct module *find_by_build_id(const struct wanted *wanted)
{
    const char *id = wanted->build_id;
    g_autofree char *path =
        id ? g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2) : NULL;

    return path ? try_path(wanted, path) : NULL;
}

/* The section holds a file name, and a checksum at the next multiple of four. */
static struct module *find_by_link(struct wanted *wanted)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug"}, {DEBUG_DIRECTORY, ""}};
    const Elf64_Shdr *section = module__section_named(wanted->module, ".gnu_debuglink");
    g_autofree char *name = module__load_section(wanted->module, section);
    g_autofree char *directory = g_path_get_dirname(wanted->module->path);
    size_t crc_at = name ? (strlen(name) + 4) & ~3UL : 0;
    struct module *file = NULL;

    if (!name || strchr(name, '/') || crc_at + sizeof(wanted->crc) > section->sh_size)
        return NULL;
    memcpy(&wanted->crc, name + crc_at, sizeof(wanted->crc));
    for (size_t i = 0; !file && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i][0], directory, places[i][1], name, NULL);

        file = try_path(wanted, path);
    }
    return file;
}

struct module *debug_file__find(struct module *module)
{
    if (has_debug_info(module))
        return module__ref(module);

    g_autofree char *build_id = build_id_of(module);
    struct wanted wanted = {.module = module, .build_id = build_id};
    struct module *file = find_by_build_id(&wanted);

    return file ? file : find_by_link(&wanted);
}

/* The section holds a path, and then a build ID. */
struct module *debug_file__find_shared(const struct module *module, const struct module *debug_file)
{
    const Elf64_Shdr *section = module__section_named(debug_file, ".gnu_debugaltlink");
    g_autofree char *name = module__load_section(debug_file, section);

    if (!name || strlen(name) >= section->sh_size)
        return NULL;

    size_t id_at = strlen(name) + 1;
    g_autofree char *build_id = hex((u8 *)name + id_at, section->sh_size - id_at);
    g_autofree char *directory = g_path_get_dirname(debug_file->path);
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "" : directory, name, NULL);
    struct wanted wanted = {.module = module, .build_id = build_id};
    struct module *file = find_by_build_id(&wanted);

    return file || !build_id ? file : try_path(&wanted, path);
}
