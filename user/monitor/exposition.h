/* A page in Prometheus's text format, version 0.0.4. */
#pragma once

#include <glib.h>

struct metric {
    const char *name; /* after "mpitrace_" */
    const char *type;
    const char *help;
};

struct exposition;

struct exposition *exposition__new(void);
/* Frees it. Each metric's samples stand together, as the format demands. */
GString *exposition__finish(struct exposition *exposition);

/* The suffix is "" or a histogram's. The metric must be static. */
void exposition__add(struct exposition *exposition, const struct metric *metric, const char *suffix,
                     const char *labels, double value);
/* A new string: the labels, which may be "", and one more. The value may be any text. */
char *exposition__with_label(const char *labels, const char *name, const char *value);
