#include "capture/kernel/perf_events.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

struct perf_event_attr perf_events__attributes(const struct perf_event *event)
{
    return (struct perf_event_attr){
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
    };
}

int perf_events__open(struct perf_event_attr attributes, pid_t thread, int cpu)
{
    attributes.size = sizeof(attributes);

    int fd = (int)syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

const char *perf_events__reason(const struct perf_event *event, int status)
{
    u32 type = event->type;
    bool is_hardware =
        type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    g_autofree char *refusal = g_strdup_printf("the kernel refused it: %s", g_strerror(-status));

    if (is_hardware && (status == -ENOENT || status == -EOPNOTSUPP || status == -ENODEV))
        return g_intern_static_string("this machine has no such hardware counter");
    return g_intern_string(refusal);
}
