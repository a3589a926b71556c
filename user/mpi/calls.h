/* The call table, as gen/ writes it into the build, and look-ups in it. */
#pragma once

#include "bpf/shared/call_rule.h"

struct call_row {
    const char *name; /* NULL where the id is unused, as 0 is */
    struct call_rule rule;
};

/* Indexed by function id. */
extern const struct call_row call_table[FIRST_UNLISTED_ID];

/* Returns the id of the function with this C name, in any letter case, or 0. */
unsigned calls__find(const char *name);

const char *calls__class_name(enum call_class class);

/* "request", "datatype", "group", "communicator", "op", "file", "window", ... */
const char *calls__handle_kind_name(enum handle_kind kind);
