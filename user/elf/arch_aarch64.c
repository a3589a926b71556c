#include "elf/arch.h"

#include <elf.h>

const struct arch arch = {.elf_machine = EM_AARCH64, .got_relocation = R_AARCH64_GLOB_DAT};
