/* Where a process has a module's code. */
#pragma once

#include "bpf/shared/code_tag.h"
#include "elf/module.h"

struct mapping {
    u64 start;
    u64 end;
    u64 bias;
    struct module *module; /* shared by all spaces that map the same file */
    u32 tag;               /* see bpf/shared/code_tag.h */
    bool gone;             /* unmapped since, by dlclose or exec */
};
