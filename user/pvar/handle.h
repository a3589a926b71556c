/*
 * A variable bound to an object, with MPI_T's rules for starting, stopping and resetting. All that
 * a handle changes is its own, so sessions, which are sets of handles, cannot affect each other.
 */
#pragma once

#include "pvar/variable.h"

struct pvar_handle;

/* It starts stopped, unless the variable is continuous. */
struct pvar_handle *pvar_handle__new(struct pvar *variable, const char *object, GError **error);
void pvar_handle__free(struct pvar_handle *handle);

const struct pvar *pvar_handle__variable(const struct pvar_handle *handle);
guint pvar_handle__count(const struct pvar_handle *handle);

/* Whether the variable's flags and the handle's state permit the operation. */
bool pvar_handle__allows(const struct pvar_handle *handle, enum handle_operation operation,
                         GError **error);
/* values, of the handle's count, is filled by the reads and taken by a write; else unused. */
bool pvar_handle__apply(struct pvar_handle *handle, enum handle_operation operation,
                        struct pvar_value *values, GError **error);
