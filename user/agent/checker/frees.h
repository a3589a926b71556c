/* Leads the process's free, realloc and delete past the checker. */
#pragma once

#include <stdbool.h>

/* False if some will go unnoticed. */
bool frees__watch(void);
