/* What the instruction behind a watchpoint's hit did to memory. */
#pragma once

#include "elf/module.h"

/* address is where the thread was when the hit was reported. */
struct access module__access_before(struct module *module, u64 address);
