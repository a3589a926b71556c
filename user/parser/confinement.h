/* What makes a process fit to read hostile files. */
#pragma once

/*
 * Gives up root and all capabilities, bounds memory, and allows only the system calls that use
 * descriptors already open. The process then dies with its parent. Returns 0 or a negative errno.
 */
int confinement__enter(void);
