/* Our own variables. */
#pragma once

#include "pvar/subject.h"

/* Without access, they are read from the source, which must then be a struct subject. */
void figures__register(struct registry *registry, const struct pvar_access *access, void *source);
