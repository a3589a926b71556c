#include "parser/image.h"

/* Here the trap comes first, and not every kernel steps over it for a BPF program. */
const bool access__watchpoints_trap_after = false;

struct access image__access_before(struct image *image, u64 address)
{
    (void)image, (void)address;
    return (struct access){0};
}
