/* The MPI functions that a process can call, judged by what its files import or name. */
#pragma once

#include "bpf/shared/maps.h"
#include "elf/space.h"

/*
 * Sets a flag for each such function id: all of them, if the files cannot tell. Returns whether
 * code that uses MPI also calls dlsym, and so could reach more by names that it puts together.
 */
bool callable_functions__find(struct space *space, struct module *library, bool *functions);
