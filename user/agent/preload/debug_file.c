#include "agent/preload/debug_file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agent/elf_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_BUILD_ID_BYTES 64

static bool exists(const char *path)
{
    return !syscall(SYS_faccessat, AT_FDCWD, path, R_OK);
}

bool debug_file__exists_for_link(int fd, const Elf64_Shdr *link)
{
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_DIRECTORY, ""}};
    char name[NAME_MAX + 1] = "", folder[PATH_MAX] = "", path[PATH_MAX], *folder_end;

    if (!elf_file__read(fd, link->sh_offset, name,
                        link->sh_size < NAME_MAX ? link->sh_size : NAME_MAX) ||
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", folder, sizeof(folder) - 1) < 0 ||
        !(folder_end = strrchr(folder, '/')))
        return false;
    *folder_end = '\0';
    for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
        if (snprintf(path, sizeof(path), "%s%s%s/%s", places[i][0], folder, places[i][1], name) <
                (int)sizeof(path) &&
            exists(path))
            return true;
    }
    return false;
}

bool debug_file__exists_for_build_id(int fd, const Elf64_Shdr *note)
{
    size_t id_at = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU), bytes = note->sh_size - id_at;
    unsigned char id[MAX_BUILD_ID_BYTES];
    char path[sizeof(DEBUG_DIRECTORY "/.build-id//.debug") + 2 * sizeof(id)];
    char *end = stpcpy(path, DEBUG_DIRECTORY "/.build-id/");

    if (bytes > sizeof(id) || !elf_file__read(fd, note->sh_offset + id_at, id, bytes))
        return false;
    for (size_t i = 0; i < bytes; i++)
        end += snprintf(end, sizeof("00/"), i ? "%02x" : "%02x/", id[i]);
    stpcpy(end, ".debug");
    return exists(path);
}
