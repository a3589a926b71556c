/* The MPI library's own variables, read from its memory. */
#pragma once

#include "elf/space.h"
#include "pvar/registry.h"

struct library_variables;

/* The space must outlive it. */
struct library_variables *library_variables__new(struct space *space, GError **error);
/* Makes its variables invalid. */
void library_variables__free(struct library_variables *library, struct registry *registry);

/* Registers what the library has now; what it no longer has becomes invalid. */
bool library_variables__register(struct library_variables *library, struct registry *registry,
                                 GError **error);
