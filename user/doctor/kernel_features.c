#include "capture/features.h"
#include "doctor/checks.h"

static const char *consequence(enum feature feature)
{
    if (feature < FIRST_OPTIONAL_FEATURE)
        return "missing or forbidden";
    if (feature < FIRST_UPROBE_FEATURE)
        return "missing, so the basic programs are loaded";
    if (feature == FEATURE_MULTI_UPROBES)
        return "missing, so classic uprobes are used, which are slower to attach and remove";
    if (feature == FEATURE_PID_FILTER)
        return "no multi-uprobe link here follows all of one process's threads, so classic uprobes "
               "are used";
    if (feature == FEATURE_SECCOMP_SAFE_RETURNS)
        return "a seccomp filter sees return probes here, so ranks that have one are only sampled";
    if (feature == FEATURE_COUNTER_TIMES)
        return "missing, so -e cannot count more hardware events than the CPU has counters";
    return "missing, so the lack is worked around";
}

static void check_feature(struct checkup *checkup, enum feature feature)
{
    bool is_required = feature < FIRST_OPTIONAL_FEATURE;
    const char *name = features__name(feature);
    g_autofree char *remedy =
        g_strdup_printf("use Linux %s or later%s", features__release(feature),
                        g_str_has_prefix(name, "CONFIG_") ? ", built with this option" : "");

    if (features__has(feature))
        checkup__add(checkup, name, VERDICT_OK, NULL, "present");
    else
        checkup__add(checkup, name, is_required ? VERDICT_FAILED : VERDICT_LIMITED,
                     g_intern_string(remedy), "%s", consequence(feature));
}

void checks__kernel(struct checkup *checkup, bool privileged)
{
    /* The first two are only looked up, in /sys. */
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (privileged || feature <= FEATURE_UPROBES)
            check_feature(checkup, feature);
    }
    if (!privileged)
        checkup__add(checkup, "BPF features", VERDICT_UNKNOWN, NULL, NEEDS_PRIVILEGE);
}
