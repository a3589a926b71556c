/* All that differs between processors. */
#pragma once

#include "bpf/types.h"

struct arch {
    u16 elf_machine;
    u32 got_relocation;
};

extern const struct arch arch;
