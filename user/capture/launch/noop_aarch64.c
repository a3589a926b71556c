#include <elf.h>

#include "capture/launch/noop.h"

const guint8 noop_code[8] = {
    0x00, 0x00, 0x80, 0x52, /* mov w0, #0 */
    0xc0, 0x03, 0x5f, 0xd6, /* ret */
};
const guint16 noop_machine = EM_AARCH64;
