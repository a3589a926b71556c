/* A place in a program. The strings are interned, so equal texts are equal pointers. */
#pragma once

#include "bpf/shared/types.h"

struct frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;     /* as the debug information spells it; NULL if unknown */
    u32 line;             /* 0 if unknown */
    const char *module;   /* NULL if the address lay in no file */
    u64 offset;           /* the address within the module */
};
