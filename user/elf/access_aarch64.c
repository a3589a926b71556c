#include "elf/access.h"

/* Here the trap comes first, and not every kernel steps over it for a BPF program. */
const bool access__watchpoints_trap_after = false;

struct access module__access_before(struct module *module, u64 address)
{
    (void)module, (void)address;
    return (struct access){0};
}
