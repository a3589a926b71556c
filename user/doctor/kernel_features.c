#include "capture/features.h"
#include "doctor/checks.h"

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
                     g_intern_string(remedy), "missing or forbidden%s",
                     is_required ? "" : ", so a fallback is used (docs/kernels.md)");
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
