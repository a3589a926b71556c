/* The instructions that probes, debuggers and hooks write into a process's code. */
#pragma once

#include "elf/space.h"

/* The length of the breakpoint at live, where the file has stored; 0 if there is none. */
size_t patch__breakpoint_bytes(const u8 *live, const u8 *stored, size_t bytes);
/* If the code at the address only jumps on, sets the address to where it leads. */
bool patch__follow_jump(struct space *space, u64 *address);
