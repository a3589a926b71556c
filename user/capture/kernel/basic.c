#include "capture/kernel/basic.h"

#include <bpf/libbpf.h>
#include <sys/sysinfo.h>

#include "basic.skel.h"
#include "mpitrace.type.h"

#include "mpitrace.skel.h"

/* A node has (CPUs + SPARE_SHARES) / ALL_SHARES of each limit, which takes about 1 MiB a CPU. */
#define SPARE_SHARES 24
#define ALL_SHARES 384
#define SMALL_MAP_BYTES (1 << 20)
#define ENTRY_HEADER_BYTES 64

G_STATIC_ASSERT(offsetof(struct programs__rodata, settings) ==
                offsetof(struct basic_programs__rodata, settings));
G_STATIC_ASSERT(offsetof(struct programs__bss, tracer) ==
                offsetof(struct basic_programs__bss, tracer));

struct programs *basic__open(void)
{
    struct programs *programs = calloc(1, sizeof(*programs));
    int status = programs ? programs__create_skeleton(programs) : -ENOMEM;

    if (!status) {
        struct bpf_object_skeleton *skeleton = programs->skeleton;

        /* The compiler's own constants come last, and differ between the two objects. */
        while (skeleton->maps[skeleton->map_cnt - 1].name[0] == '.')
            skeleton->map_cnt--;
        skeleton->data = basic_programs__elf_bytes(&skeleton->data_sz);
        status = bpf_object__open_skeleton(skeleton, NULL);
    }
    if (status) {
        g_clear_pointer(&programs, programs__destroy);
        errno = -status;
    }
    return programs;
}

static u32 affordable_entries(const struct bpf_map *map)
{
    u64 entry_bytes = ENTRY_HEADER_BYTES + bpf_map__key_size(map) + bpf_map__value_size(map);
    u64 limit = bpf_map__max_entries(map);
    u64 share = limit * (get_nprocs() + SPARE_SHARES) / ALL_SHARES;

    return CLAMP(SMALL_MAP_BYTES / entry_bytes, MIN(share, limit), limit);
}

void basic__adapt(struct programs *skeleton, const struct settings *settings)
{
    struct bpf_map *map = NULL;

    while ((map = bpf_object__next_map(skeleton->obj, map))) {
        if (bpf_map__type(map) != BPF_MAP_TYPE_HASH)
            continue;
        bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_NO_PREALLOC);
        if (map != skeleton->maps.sites || !settings->max_sites)
            bpf_map__set_max_entries(map, affordable_entries(map));
    }
}
