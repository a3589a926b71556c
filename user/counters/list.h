/* The counters that the user asked for, and the perf events that they are made of. */
#pragma once

#include "bpf/shared/marks.h"
#include "counters/event.h"

#define MAX_COUNTERS 64

/* A weighted sum of the list's events. */
struct counter_formula {
    const char *name;        /* interned */
    const char *unavailable; /* interned; why the machine cannot count it, or NULL */
    u8 weight[MAX_COUNTER_EVENTS];
};

/* Zeroed, it is empty. */
struct counter_list {
    u32 event_count, counter_count;
    struct perf_event events[MAX_COUNTER_EVENTS];
    struct counter_formula counters[MAX_COUNTERS];
};

/* Adds what text names, as -e and IPM_HPM spell it. The error does not say where text came from. */
bool counter_list__add(struct counter_list *list, const char *text, GError **error);
/* The counters that need it become unavailable, and the later events move down. */
void counter_list__drop_event(struct counter_list *list, u32 event, const char *reason);
/* Renames the counters of these events, a bit for each, which now leave the kernel out. */
void counter_list__name_user_only(struct counter_list *list, u32 events);
