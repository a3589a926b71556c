#include <bpf/bpf.h>
#include <unistd.h>

#include "capture/links/features.h"
#include "doctor/checks.h"

static const char *consequence(enum feature feature)
{
    static const char *const workarounds[FEATURE_COUNT] = {
        [FEATURE_MULTI_UPROBES] = "missing, so classic uprobes are used, which are slow to remove",
        [FEATURE_PID_FILTER] = "missing, so classic uprobes are used, which see every thread",
        [FEATURE_COUNTER_TIMES] = "missing, so an event of -e that finds no free counter is n/a",
    };

    if (feature < FIRST_OPTIONAL_FEATURE)
        return "missing or forbidden, so there are no probes";
    if (feature < FIRST_UPROBE_FEATURE)
        return "missing, so the basic programs are loaded";
    return workarounds[feature] ?: "missing, and worked around";
}

static void check_feature(struct checkup *checkup, enum feature feature)
{
    const char *name = features__name(feature);
    g_autofree char *remedy =
        g_strdup_printf("use Linux %s or later%s", features__release(feature),
                        g_str_has_prefix(name, "CONFIG_") ? ", built with this option" : "");

    if (features__has(feature))
        checkup__add(checkup, name, VERDICT_OK, NULL, "present");
    else
        checkup__add(checkup, name, VERDICT_LIMITED, g_intern_string(remedy), "%s",
                     consequence(feature));
}

bool checks__system_call(struct checkup *checkup)
{
    int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(int), 1, NULL);

    if (map >= 0)
        checkup__add(checkup, "BPF", VERDICT_OK, NULL, "allowed");
    else
        checkup__add(checkup, "BPF", VERDICT_LIMITED,
                     "run mpitrace on the host, or have the container allow the bpf system call",
                     "refused (%s), so there are no probes", g_strerror(-map));
    return map >= 0 && !close(map);
}

void checks__kernel(struct checkup *checkup, bool has_bpf)
{
    /* The first two are only looked up, in /sys. */
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (has_bpf || feature <= FEATURE_UPROBES)
            check_feature(checkup, feature);
    }
    if (!has_bpf)
        checkup__add(checkup, "BPF features", VERDICT_UNKNOWN, NULL, NEEDS_BPF);
}
