/* Which functions get probes: the meaning of --only and --skip. */
#pragma once

#include "capture/kernel/options.h"

/* Everything but the cheap local queries. */
void selection__set_default(struct capture_options *options);

/* Selects or deselects the functions, classes and patterns in a list. */
bool selection__apply(struct capture_options *options, const char *list, bool selected,
                      GError **error);

/* Whether the function must have probes whatever the selection and the budget say. */
bool selection__is_essential(const struct capture_options *options, unsigned function);
bool selection__has(const struct capture_options *options, unsigned function);

/* Appends the classes, and single functions, that are left out, as interned strings. */
void selection__list_unprobed(const struct capture_options *options, GPtrArray *names);
