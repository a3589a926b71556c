#include "capture/links/multi_link.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As in the UAPI header of Linux 6.6. */
struct link_request {
    u32 program_fd, target_fd, attach_type, flags;
    u64 path, offsets, reference_counter_offsets, cookies;
    u32 count, probe_flags, pid, padding;
};

int multi_link__create(int program_fd, const char *path, const u64 *offsets, const u64 *cookies,
                       u32 count, u32 pid)
{
    struct link_request request = {
        .program_fd = program_fd,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };
    int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

    return link < 0 ? -errno : link;
}
