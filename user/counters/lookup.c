#include "counters/lookup.h"

#include <string.h>

/* perf's: user code, the kernel, and those about sampling and scheduling, which change no count. */
#define MODIFIERS "ukpsdweb"

static enum lookup find_plain(const char *name, struct perf_event *event, GError **error)
{
    enum lookup result = generic_events__find(name, event);

    return result == LOOKUP_UNKNOWN ? sysfs_events__find(name, event, error) : result;
}

enum lookup lookup__event(const char *name, struct perf_event *event, GError **error)
{
    g_autofree char *plain = g_ascii_strdown(name, -1);
    char *last = strchr(plain, '/') ? strrchr(plain, '/') : strrchr(plain, ':');
    enum lookup result;

    *event = (struct perf_event){0};
    if (last && last[1] && !last[1 + strspn(last + 1, MODIFIERS)]) {
        bool has_levels = strpbrk(last, "uk");

        event->exclude_user = has_levels && !strchr(last, 'u');
        event->exclude_kernel = has_levels && !strchr(last, 'k');
        last[*last == '/'] = '\0';
    }
    result = find_plain(plain, event, error);
    return result == LOOKUP_UNKNOWN ? pfm_events__find(name, event, error) : result;
}

void lookup__list_names(GPtrArray *names)
{
    generic_events__list(names);
    sysfs_events__list(names);
    pfm_events__list(names);
}
