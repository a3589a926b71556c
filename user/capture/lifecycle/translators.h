/*
 * Valgrind, Pin, DynamoRIO and qemu-user read a program's code as data and run a translation of it.
 * They would take a probe's trap for an instruction of the program, which would die of it.
 */
#pragma once

#include <sys/types.h>

#include "elf/space.h"

/* Whether the process runs code that it, and not the kernel, has loaded as a program. */
bool translators__is_at_work(pid_t pid, const struct space *space);
/* Fails, with the reason why such a process is not traced. */
bool translators__refuse(pid_t pid, GError **error);
