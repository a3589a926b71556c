#include "agent/recorder/stubs.h"

/* clang-format off */
DEFINE_STUBS(
    "hint 34\n" /* bti c */
    "mov w17, #stub_index\n"
    "b 1f\n",

    "1: adr x16, __etext\n"
    "cmp x30, x16\n"
    "b.hs 2f\n"
    "adr x16, __ehdr_start\n"
    "cmp x30, x16\n"
    "b.lo 2f\n"
    "adrp x16, installed_hooks\n"
    "add x16, x16, :lo12:installed_hooks\n"
    "mov x9, #" TEXT(INSTALLED_HOOK_BYTES) "\n"
    "madd x16, x17, x9, x16\n"
    "ldr x16, [x16]\n"
    "br x16\n"
    "2: sub sp, sp, #80\n"
    ".cfi_def_cfa_offset 80\n"
    "stp x29, x30, [sp, #64]\n"
    ".cfi_offset x29, -16\n"
    ".cfi_offset x30, -8\n"
    "add x29, sp, #64\n"
    "stp x0, x1, [sp]\n"
    "stp x2, x3, [sp, #16]\n"
    "stp x4, x5, [sp, #32]\n"
    "stp x6, x7, [sp, #48]\n"
    "mov w0, w17\n"
    "mov x1, sp\n"
    "mov x2, x29\n"
    "bl wrappers__enter\n"
    "ldp x29, x30, [sp, #64]\n"
    "add sp, sp, #80\n"
    ".cfi_def_cfa_offset 0\n"
    ".cfi_restore x29\n"
    ".cfi_restore x30\n"
    "ret\n");
/* clang-format on */
