/* The MPI functions that a process can call, judged by what its files import. */
#pragma once

#include "bpf/shared.h"
#include "elf/space.h"

/* Sets a flag for each such function id: all of them, if the imports cannot tell. */
void reach__find(struct space *space, struct module *library, bool *functions);
