#include "counters/event.h"

#include <string.h>

static enum lookup find_plain(const char *name, struct perf_event *event, GError **error)
{
    enum lookup result = generic_events__find(name, event);

    return result == LOOKUP_UNKNOWN ? sysfs_events__find(name, event, error) : result;
}

enum lookup event__find(const char *name, struct perf_event *event, GError **error)
{
    g_autofree char *plain = g_ascii_strdown(name, -1);
    char *last = strchr(plain, '/') ? strrchr(plain, '/') : strrchr(plain, ':');
    enum lookup result;

    *event = (struct perf_event){0};
    /* perf's modifiers: only user code, only the kernel, or both. */
    if (last && last[1] && !last[1 + strspn(last + 1, "uk")]) {
        event->exclude_user = !strchr(last, 'u');
        event->exclude_kernel = !strchr(last, 'k');
        last[*last == '/'] = '\0';
    }
    result = find_plain(plain, event, error);
    return result == LOOKUP_UNKNOWN ? pfm_events__find(name, event, error) : result;
}

void event__list_names(GPtrArray *names)
{
    generic_events__list(names);
    sysfs_events__list(names);
    pfm_events__list(names);
}
