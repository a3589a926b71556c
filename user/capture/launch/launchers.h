/* The programs that start ranks as their own descendants. */
#pragma once

#include <stdbool.h>

bool launchers__include(const char *name);
/* Whether the command is one, and its ranks will wait at the gate before their code runs. */
bool launchers__ranks_come_to_gate(char **command);
