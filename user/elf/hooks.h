/* Notices and follows functions whose start a process has overwritten, as UCX does with mmap. */
#pragma once

#include "elf/space.h"

/* A function of some module, with or without a name. */
struct body {
    struct module *module;
    struct symbol symbol;
};

/* Breakpoints do not count. False if the function is NULL, or cannot be read. */
bool hooks__is_on(struct space *space, struct module *module, const struct symbol *function);
/* Moves a body on to the function that its hook jumps to. False if that cannot be told. */
bool hooks__follow(struct space *space, struct body *body);
