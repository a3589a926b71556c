#include "agent/recorder/stubs.h"

/* clang-format off */
DEFINE_STUBS(
    "endbr64\n"
    "mov $stub_index, %r11d\n"
    "jmp 1f\n",

    "1: lea __etext(%rip), %r10\n"
    "cmp %r10, (%rsp)\n"
    "jae 2f\n"
    "lea __ehdr_start(%rip), %r10\n"
    "cmp %r10, (%rsp)\n"
    "jb 2f\n"
    "imul $" TEXT(INSTALLED_HOOK_BYTES) ", %r11\n"
    "lea installed_hooks(%rip), %r10\n"
    "jmp *(%r10, %r11)\n"
    "2: push %rbp\n"
    ".cfi_def_cfa_offset 16\n"
    ".cfi_offset %rbp, -16\n"
    "mov %rsp, %rbp\n"
    ".cfi_def_cfa_register %rbp\n"
    "push %r9\n"
    "push %r8\n"
    "push %rcx\n"
    "push %rdx\n"
    "push %rsi\n"
    "push %rdi\n"
    "mov %r11d, %edi\n"
    "mov %rsp, %rsi\n"
    "mov %rbp, %rdx\n"
    "call wrappers__enter\n"
    "leave\n"
    ".cfi_def_cfa %rsp, 8\n"
    "ret\n");
/* clang-format on */
