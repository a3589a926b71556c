/* How a probe on a function's exit finds the call's frame and result. */
#pragma once

/* Lower numbers are x86-64's condition codes, in which the lowest bit negates. */
#define CONDITION_ALWAYS 16

enum result_kind {
    RESULT_IN_REGISTER, /* by its number in the instruction set */
    RESULT_CONSTANT,
    RESULT_ON_STACK, /* at an offset from the stack pointer of the entry */
};
