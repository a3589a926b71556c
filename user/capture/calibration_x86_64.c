#include "capture/calibration.h"

__asm__(".pushsection .text\n"
        ".globl calibration_emulated_call, calibration_stepped_call\n"
        "calibration_emulated_call:\n"
        "    push %rbx\n"
        "    pop %rbx\n"
        "    ret\n"
        "calibration_stepped_call:\n"
        "    xor %eax, %eax\n"
        "    ret\n"
        ".popsection\n");
