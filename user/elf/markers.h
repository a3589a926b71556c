/* The markers that mpitrace.h compiled into a module. */
#pragma once

#include "elf/module.h"

/* A new array of struct marker. */
GArray *module__markers(struct module *module);
