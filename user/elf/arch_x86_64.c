#include "elf/arch.h"

#include <elf.h>

const struct arch arch = {.elf_machine = EM_X86_64, .got_relocation = R_X86_64_GLOB_DAT};
