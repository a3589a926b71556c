/* Which compilation unit, function and inlined calls an address lies in. */
#pragma once

#include <elfutils/libdw.h>

#include "parser/facts.h"

struct scope_index;

struct scopes {
    Dwarf_Die unit;
    Dwarf_Die functions[MAX_INLINE_DEPTH]; /* the real function, then those inlined, inwards */
    unsigned count;
};

/* dwarf may be NULL. */
struct scope_index *scope_index__new(Dwarf *dwarf);
void scope_index__free(struct scope_index *index);
/* False if no unit covers the address. */
bool scope_index__find(struct scope_index *index, u64 address, struct scopes *scopes);
