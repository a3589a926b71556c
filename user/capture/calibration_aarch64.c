#include "capture/calibration.h"

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl calibration_emulated_call, calibration_stepped_call\n"
        "calibration_emulated_call:\n"
        "    b 1f\n"
        "1:  ret\n"
        "calibration_stepped_call:\n"
        "    mov x0, #0\n"
        "    ret\n"
        ".popsection\n");
