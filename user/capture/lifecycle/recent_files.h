/*
 * Keeps the files of the latest processes open and parsed for a few seconds. The next process most
 * likely has the same, and under the monitor it does not wait while they are read.
 */
#pragma once

#include "elf/space.h"

void recent_files__keep(struct module *module);
void recent_files__keep_all(const struct space *space);
void recent_files__release(void);
