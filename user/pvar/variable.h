/* A performance variable, as MPI_T and Open MPI's mca_base_pvar define one. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/shared/types.h"
#include "include/mpitrace_pvar.h"
#include "pvar/protocol.h"

/* One element of a value. */
struct pvar_value {
    union {
        u64 whole;
        s64 integer; /* of a signed type */
        double real;
    };
    enum quality quality;
    const char *label; /* its object, interned, for a variable that has labels; else NULL */
};

/* What a watermark's level is now, and the furthest that it went since this was last asked. */
struct pvar_swing {
    struct pvar_value level, extreme;
};

struct pvar_enumerator {
    int value;
    char *name;
};

/* Of our own variables, as opposed to the library's. */
#define OWN_FRAMEWORK "mpitrace"

struct pvar;

struct pvar_access {
    /* Appends struct pvar_value. With labels, a NULL object gives one for each object in use. */
    bool (*read)(const struct pvar *variable, const char *object, GArray *values, GError **error);
    /* For a watermark of one element. Without this, read gives the level, and peaks can be missed.
     */
    bool (*take_swing)(const struct pvar *variable, const char *object, struct pvar_swing *swing,
                       GError **error);
    bool can_restart; /* the application can set its sums back to 0 */
};

struct pvar {
    const char *name;                  /* framework_component_name */
    const char *framework, *component; /* its group */
    const char *description;
    int verbosity;
    enum mpitrace_pvar_class class;
    enum mpitrace_pvar_type type;
    enum mpitrace_pvar_bind bind;
    unsigned flags;
    GArray *enumeration;    /* struct pvar_enumerator, or NULL */
    const char *unreadable; /* why it cannot be read from outside; else NULL */
    const struct pvar_access *access;
    void *source; /* whose going away makes the variable invalid */
    u64 key;      /* tells the source which variable this is */
    /* Set by the registry. */
    int index;
    bool valid;
    GPtrArray *handles; /* of all sessions */
};

/* As ompi_info spells them; NULL past the last. */
const char *pvar__class_name(unsigned class);
const char *pvar__type_name(unsigned type);
/* "communicator", "function", ... */
const char *pvar__bind_name(unsigned bind);
/* "lower_bound" or "estimate"; NULL for the others. */
const char *pvar__quality_name(enum quality quality);

bool pvar__class_accepts(enum mpitrace_pvar_class class, enum mpitrace_pvar_type type);
bool pvar__is_sum(const struct pvar *variable);
bool pvar__is_watermark(const struct pvar *variable);
/* Whether its objects are functions, regions or the like, which can all be read at once. */
bool pvar__has_labels(const struct pvar *variable);
/* NULL if the enumeration has no such value, or there is none. */
const char *pvar__enumerator_name(const struct pvar *variable, s64 value);
GArray *pvar__new_enumeration(void);
void pvar__add_enumerator(GArray *enumeration, int value, const char *name);

/* A new array of struct pvar_value, as they stand since the source began to count; or NULL. */
GArray *pvar__read(const struct pvar *variable, const char *object, GError **error);
/* The same, but with labels a NULL object gives the one total. */
GArray *pvar__read_bound(const struct pvar *variable, const char *object, GError **error);
/* Fails if the variable is invalid or unreadable. */
bool pvar__check_readable(const struct pvar *variable, GError **error);

/* As fail(), with an enum mpitrace_pvar_status as the error's code. */
bool pvar__fail(GError **error, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The code of such an error; any other is MPITRACE_PVAR_ERR_UNAVAILABLE. */
int pvar__status(const GError *error);
