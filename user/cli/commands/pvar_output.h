/* How `mpitrace pvar` shows variables and their values. */
#pragma once

#include "pvar/registry.h"

struct reading {
    const struct pvar *variable;
    GArray *values; /* NULL if it could not be read */
};

void pvar_output__list(GString *text, const struct registry *registry);
void pvar_output__parsable_list(GString *text, const struct registry *registry);

/* Of an array of struct reading. */
void pvar_output__text(GString *text, const GArray *readings);
void pvar_output__json(GString *text, const GArray *readings);
