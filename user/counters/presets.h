/* Names that stand for several counters, or for a sum of events. */
#pragma once

#include <glib.h>

/* A counter. Of its formulas, each like "A + 2*B", the first that the machine has is used. */
struct preset {
    const char *name;
    const char *formulas[5];
};

/* These take any letter case, and return NULL for another name. */
const struct preset *presets__find(const char *name);
/* A list of counters, separated by commas. */
const char *presets__find_set(const char *name);

void presets__list(GPtrArray *names);
