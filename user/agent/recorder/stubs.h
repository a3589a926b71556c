/*
 * Each stub calls wrappers__enter(its index, the argument registers, the frame record). But a call
 * that returns into the agent is one library function's jump to another, and must stay a jump for
 * the probes to find its end.
 */
#pragma once

#include "agent/recorder/arch.h"
#include "agent/recorder/hook_table.h"

#define TEXT(number) TEXT_(number)
#define TEXT_(number) #number

/* Each stub has `own` with its stub_index, which goes on to the `shared` code. */
/* clang-format off */
#define DEFINE_STUBS(own, shared)                                          \
    __asm__(".pushsection .text\n"                                         \
            ".balign " TEXT(STUB_BYTES) "\n"                               \
            ".globl hook_stubs\n"                                          \
            ".hidden hook_stubs, installed_hooks, __etext, __ehdr_start\n" \
            "hook_stubs:\n"                                                \
            ".cfi_startproc\n"                                             \
            ".set stub_index, 0\n"                                         \
            ".rept " TEXT(MAX_HOOKS) "\n"                                  \
            own                                                            \
            ".balign " TEXT(STUB_BYTES) "\n"                               \
            ".set stub_index, stub_index + 1\n"                            \
            ".endr\n"                                                      \
            shared                                                         \
            ".cfi_endproc\n"                                               \
            ".popsection\n")
/* clang-format on */
