/* The markers that mpitrace.h compiled into a module. */
#pragma once

#include "elf/module.h"

#define MAX_MARKERS 65536 /* in one module */

struct marker {
    u64 address;
    u64 file_offset;
    u32 operation;
};

/* A new array of struct marker. */
GArray *module__markers(struct module *module);
