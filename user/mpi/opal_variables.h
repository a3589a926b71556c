/* Open MPI's own registry of performance variables. */
#pragma once

#include "mpi/opal.h"

#define OPAL_READ_ONLY 0x80
#define OPAL_CONTINUOUS 0x100
#define OPAL_ATOMIC 0x200
#define OPAL_INVALID 0x400

/* mca_base_pvar_t, which is the same in versions 4 and 5. */
struct opal_pvar {
    u64 class, references;
    s32 index;
    u64 name, description;
    s32 group;
    u32 verbosity; /* from 0 */
    u32 variable_class, type;
    u64 enumerator;
    u32 bind, flags;
    u64 getter, setter, notifier, context;
};

struct opal_variable {
    struct opal_pvar raw;
    char name[256], description[1024];
    char framework[OPAL_NAME_BYTES], component[OPAL_NAME_BYTES];
};

struct opal_enumerator {
    s32 value;
    char name[OPAL_NAME_BYTES];
};

/* Finds the registry, and returns how many variables it has; 0 on failure. */
u32 opal_variables__count(struct opal *opal, GError **error);
bool opal_variables__describe(const struct opal *opal, u32 index, struct opal_variable *variable);
/* Returns false past the last. */
bool opal_variables__enumerator(const struct opal *opal, const struct opal_variable *variable,
                                u32 item, struct opal_enumerator *enumerator);
/* The getter of those that are plain memory at their context; 0 if it is not known. */
u64 opal_variables__plain_getter(const struct opal *opal);
