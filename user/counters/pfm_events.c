/* The processor makers' own names for events, through libpfm4. */
#include <perfmon/pfmlib_perf_event.h>

#include "base/log.h"
#include "counters/event.h"

#define ALL_PROCESSORS "LIBPFM_ENCODE_INACTIVE"

/* With other processors' tables open too, a name for one of those is told from a mistake. */
static bool start_library(void)
{
    bool added = !g_getenv(ALL_PROCESSORS) && g_setenv(ALL_PROCESSORS, "1", FALSE);
    int status = pfm_initialize();

    if (added)
        g_unsetenv(ALL_PROCESSORS); /* the job inherits the environment */
    return status == PFM_SUCCESS;
}

static pfm_pmu_info_t pmu_info(pfm_pmu_t pmu)
{
    pfm_pmu_info_t info = {.size = sizeof(info)};

    if (pfm_get_pmu_info(pmu, &info) != PFM_SUCCESS)
        info = (pfm_pmu_info_t){.first_event = -1};
    return info;
}

static pfm_event_info_t event_info(int index)
{
    pfm_event_info_t info = {.size = sizeof(info)};

    pfm_get_event_info(index, PFM_OS_NONE, &info);
    return info;
}

static bool is_of_another_processor(const char *name)
{
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = pmu_info(pmu);
        g_autofree char *full_name = g_strconcat(info.name ?: "", "::", name, NULL);

        if (info.name && !info.is_present && pfm_find_event(full_name) >= 0)
            return true;
    }
    return false;
}

static enum lookup lacking(GError **error, const char *reason)
{
    fail(error, "%s", reason);
    return LOOKUP_LACKING;
}

enum lookup pfm_events__find(const char *name, struct perf_event *event, GError **error)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes)};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof(request)};
    int index = start_library() && !strchr(name, '/') ? pfm_find_event(name) : PFM_ERR_INVAL;
    pfm_pmu_info_t pmu = pmu_info(index < 0 ? PFM_PMU_MAX : event_info(index).pmu);
    int status;

    if (index == PFM_ERR_INVAL)
        return LOOKUP_UNKNOWN;
    if (index < 0 ? is_of_another_processor(name) : !pmu.is_present)
        return lacking(error, "it is an event of another processor");
    if (index == PFM_ERR_NOTFOUND)
        return LOOKUP_UNKNOWN;
    if (pmu.type == PFM_PMU_TYPE_UNCORE)
        return lacking(error, "it counts for several CPUs at once, so no share of it is a rank's");
    status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (status != PFM_SUCCESS) {
        fail(error, "%s; `showevtinfo` lists each event's masks", pfm_strerror(status));
        return LOOKUP_INVALID;
    }
    *event = (struct perf_event){attributes.type,
                                 {attributes.config, attributes.config1, attributes.config2},
                                 attributes.exclude_user,
                                 attributes.exclude_kernel};
    return LOOKUP_FOUND;
}

void pfm_events__list(GPtrArray *names)
{
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX && start_library(); pmu++) {
        pfm_pmu_info_t info = pmu_info(pmu);

        if (!info.is_present || info.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
            g_ptr_array_add(names, (char *)g_intern_string(event_info(index).name ?: ""));
    }
}
