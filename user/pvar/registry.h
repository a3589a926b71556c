/* The variables of one process, by index and by name. An index is never given to another name. */
#pragma once

#include "pvar/variable.h"

#define MAX_VARIABLES 4096

struct registry;

struct registry *registry__new(void);
/* No session may have a handle on it any more. */
void registry__free(struct registry *registry);

/* Copies the variable. A name that is known keeps its index, and becomes valid again. */
struct pvar *registry__add(struct registry *registry, const struct pvar *variable, GError **error);
/* Makes the variables of a source invalid. */
void registry__invalidate(struct registry *registry, const void *source);

int registry__count(const struct registry *registry);
/* These give invalid variables too. */
struct pvar *registry__at(const struct registry *registry, s64 index, GError **error);
/* In any letter case. The error for an unknown name suggests near ones. */
struct pvar *registry__find(const struct registry *registry, const char *name, GError **error);
