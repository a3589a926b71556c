/* Each stub calls wrappers__enter(its index, the argument registers, the frame record). */
#include "agent/shared/segment.h"

#define TEXT(number) TEXT_(number)
#define TEXT_(number) #number

/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl hook_stubs\n"
        ".hidden hook_stubs\n"
        "hook_stubs:\n"
        ".cfi_startproc\n"
        ".set stub_index, 0\n"
        ".rept " TEXT(MAX_HOOKS) "\n"
        "hint 34\n" /* bti c */
        "mov w17, #stub_index\n"
        "b 1f\n"
        ".balign 16\n"
        ".set stub_index, stub_index + 1\n"
        ".endr\n"
        "1: sub sp, sp, #80\n"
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
        "ret\n"
        ".cfi_endproc\n"
        ".popsection\n");
/* clang-format on */
