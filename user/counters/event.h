/* A perf event as the kernel takes it. */
#pragma once

#include <glib.h>

#include "bpf/shared/types.h"

#define CONFIG_WORDS 3

struct perf_event {
    u32 type;
    u64 config[CONFIG_WORDS];
    bool exclude_user, exclude_kernel;
};

enum lookup {
    LOOKUP_UNKNOWN, /* the name is not of this kind */
    LOOKUP_FOUND,
    LOOKUP_LACKING, /* a true name that this machine has no event for; the error says why */
    LOOKUP_INVALID, /* the error says what is wrong with it */
};

/* The kinds of name, one file each. */

enum lookup generic_events__find(const char *name, struct perf_event *event);
void generic_events__list(GPtrArray *names);

/* "pmu/terms/", the name of an event that some PMU lists, or a tracepoint. */
enum lookup sysfs_events__find(const char *name, struct perf_event *event, GError **error);
void sysfs_events__list(GPtrArray *names);

enum lookup pfm_events__find(const char *name, struct perf_event *event, GError **error);
void pfm_events__list(GPtrArray *names);
