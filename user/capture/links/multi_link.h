/* The system call that makes a multi-uprobe link, which Debian 12's headers and libbpf lack. */
#pragma once

#include "bpf/shared/types.h"

#define ATTACH_UPROBE_MULTI 48

/* Returns a descriptor, or a negative errno. */
int multi_link__create(int program_fd, const char *path, const u64 *offsets, const u64 *cookies,
                       u32 count, u32 pid);
