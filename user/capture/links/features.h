/*
 * What the running kernel can do, found by trying it. Asking takes privilege.
 *
 * MPITRACE_WITHOUT, a list of names, makes features count as missing.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum feature {
    /* Nothing works without these. */
    FEATURE_BTF,
    FEATURE_UPROBES,
    FEATURE_RING_BUFFERS,
    FEATURE_ATOMICS,
    FEATURE_TASK_STORAGE,
    FEATURE_MAP_LOOPS,
    FEATURE_TASK_REGISTERS,
    FEATURE_ATTACH_COOKIES,
    /* If any of these is missing, the basic programs are loaded: see bpf/basic.mk. */
    FEATURE_LOOPS,
    FIRST_OPTIONAL_FEATURE = FEATURE_LOOPS,
    FEATURE_SLEEPABLE_UPROBES,
    FEATURE_TASK_READS,
    FEATURE_GROWING_MAPS,
    /* Without either of the next two, uprobes are classic. Without the last, events are pinned. */
    FEATURE_MULTI_UPROBES,
    FIRST_UPROBE_FEATURE = FEATURE_MULTI_UPROBES,
    FEATURE_PID_FILTER,
    FEATURE_COUNTER_TIMES,
    FEATURE_COUNT
};

const char *features__name(enum feature feature);
/* The upstream release that brought it, for messages only. */
const char *features__release(enum feature feature);
bool features__has(enum feature feature);

/* The names of the optional features that are missing, as text for a message; NULL if none is. */
char *features__missing_optional(void);
/* Fails, naming what is missing, on a kernel below the floor. */
bool features__check_required(GError **error);
