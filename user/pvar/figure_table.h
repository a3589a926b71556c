/* A row for each of our own variables. */
#pragma once

#include "pvar/subject.h"

/* What a row's function works from. */
struct figure_input {
    struct subject *subject;
    const struct rank *rank;
    const void *item; /* the call, handle_use, region, counter or loss; the rank if unbound */
    u64 field;        /* the member of it that the row names */
};

struct figure {
    const char *component, *name;
    enum mpitrace_pvar_class class;
    enum mpitrace_pvar_bind bind;
    int verbosity;
    struct pvar_value (*get)(const struct figure_input *input);
    size_t field_at;
    const char *description;
};

/* Ends with a row of zeros. */
extern const struct figure figure_table[];
