#include <elf.h>

#include "capture/launch/noop.h"

const guint8 noop_code[8] = {
    0xf3, 0x0f, 0x1e, 0xfa, /* endbr64 */
    0x31, 0xc0,             /* xor eax, eax */
    0xc3,                   /* ret */
};
const guint16 noop_machine = EM_X86_64;
