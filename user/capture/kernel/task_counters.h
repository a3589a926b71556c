/* Without BPF: the perf events of -e, opened on one process with the user's own rights. */
#pragma once

#include <sys/types.h>

#include "counters/list.h"

struct task_counters;

struct event_total {
    const char *unavailable; /* interned; or NULL */
    u64 value;
    double counted_share;
};

/*
 * Takes the events that the user may not open out of the list, and gives their counters the reason.
 * Where only user code may be counted, and that makes sense, it is, and the name gets perf's ":u".
 */
void task_counters__fit(struct counter_list *list);
/* As before Linux 5.13, where an event cannot follow new threads alone. */
bool task_counters__include_children(void);

enum counted_span {
    SPAN_THIS_PROGRAM, /* from now until it exits, or runs another */
    SPAN_FROM_NOW,
    SPAN_FROM_EXEC,
};

/* On all its threads, and those to come. Returns NULL if the list has no event. */
struct task_counters *task_counters__open(const struct counter_list *list, pid_t pid,
                                          enum counted_span span);
/* Also once the process has ended. */
struct event_total task_counters__read(const struct task_counters *counters, u32 event);
/* These accept NULL. */
void task_counters__stop(struct task_counters *counters);
void task_counters__free(struct task_counters *counters);
