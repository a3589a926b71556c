#include "capture/kernel/task_counters.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/loops.h"
#include "capture/kernel/perf_events.h"
#include "os/procfs.h"

#define MAX_ATTEMPTS 8

struct task_counters {
    struct {
        GArray *descriptors; /* int; one for each thread that there was at first */
        const char *unavailable;
    } events[MAX_COUNTER_EVENTS];
    u32 event_count;
};

static int try_on_self(struct perf_event_attr attributes)
{
    int fd = perf_events__open(attributes, 0, -1);

    return fd < 0 ? fd : close(fd);
}

bool task_counters__include_children(void)
{
    return try_on_self((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                .config = PERF_COUNT_SW_DUMMY,
                                                .exclude_kernel = true,
                                                .inherit = true,
                                                .inherit_thread = true}) == -EINVAL;
}

static bool is_software(const struct perf_event *event, u64 id)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config[0] == id;
}

static bool is_only_in_kernel(const struct perf_event *event)
{
    return event->exclude_user || event->type == PERF_TYPE_TRACEPOINT ||
           is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
           is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* These run on in the kernel, whatever they are told to leave out. */
static bool is_clock(const struct perf_event *event)
{
    return is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
           is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

/* Returns why it cannot be counted, or NULL. */
static const char *fit_event(struct perf_event *event)
{
    int status = try_on_self(perf_events__attributes(event));

    if (status == -EACCES && !event->exclude_kernel) {
        event->exclude_kernel = true;
        status = try_on_self(perf_events__attributes(event));
        if (status == -EINVAL || (!status && is_only_in_kernel(event)))
            return g_intern_static_string("it counts in the kernel, which takes privilege or "
                                          "kernel.perf_event_paranoid=1");
    }
    return status ? perf_events__reason(event, status) : NULL;
}

void task_counters__fit(struct counter_list *list)
{
    u32 user_only = 0;

    for (u32 i = 0; i < list->event_count;) {
        struct perf_event *event = &list->events[i];
        bool had_kernel = !event->exclude_kernel;
        const char *reason = fit_event(event);

        if (reason)
            counter_list__drop_event(list, i, reason);
        else
            user_only |= (u32)(had_kernel && event->exclude_kernel && !is_clock(event)) << i++;
    }
    counter_list__name_user_only(list, user_only);
}

static void open_on_threads(struct task_counters *counters, const struct perf_event *event,
                            const GArray *threads, enum counted_span span)
{
    struct perf_event_attr attributes = perf_events__attributes(event);
    GArray *descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    const char *reason = NULL;

    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = true;
    attributes.inherit_thread = !task_counters__include_children();
    attributes.remove_on_exec = attributes.inherit_thread && span == SPAN_THIS_PROGRAM;
    attributes.disabled = attributes.enable_on_exec = span == SPAN_FROM_EXEC;
    FOR_EACH_ELEMENT (pid_t, thread, threads) {
        int fd = perf_events__open(attributes, *thread, -1);

        if (fd >= 0)
            g_array_append_val(descriptors, fd);
        else if (fd != -ESRCH)
            reason = perf_events__reason(event, fd);
    }
    counters->events[counters->event_count].descriptors = descriptors;
    counters->events[counters->event_count++].unavailable = reason;
}

static void close_events(struct task_counters *counters)
{
    while (counters->event_count) {
        g_autoptr(GArray) descriptors = counters->events[--counters->event_count].descriptors;

        FOR_EACH_ELEMENT (int, fd, descriptors)
            close(*fd);
    }
}

static bool has_same_threads(pid_t pid, const GArray *before)
{
    g_autoptr(GArray) now = procfs__threads(pid);

    return now->len == before->len &&
           (!now->len || !memcmp(now->data, before->data, now->len * sizeof(pid_t)));
}

struct task_counters *task_counters__open(const struct counter_list *list, pid_t pid,
                                          enum counted_span span)
{
    if (!list->event_count)
        return NULL;

    struct task_counters *counters = g_new0(struct task_counters, 1);

    /* There is no telling whether a thread that started meanwhile has inherited an event. */
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        g_autoptr(GArray) threads = procfs__threads(pid);

        close_events(counters);
        for (u32 i = 0; i < list->event_count; i++)
            open_on_threads(counters, &list->events[i], threads, span);
        if (has_same_threads(pid, threads))
            return counters;
    }
    for (u32 i = 0; i < list->event_count; i++)
        counters->events[i].unavailable =
            g_intern_static_string("threads kept starting while it was being opened");
    return counters;
}

struct event_total task_counters__read(const struct task_counters *counters, u32 event)
{
    struct event_total total = {counters->events[event].unavailable, 0, 0};
    u64 enabled_ns = 0, running_ns = 0;

    FOR_EACH_ELEMENT (int, fd, counters->events[event].descriptors) {
        struct {
            u64 value, enabled_ns, running_ns;
        } reading = {0};

        if (read(*fd, &reading, sizeof(reading)) != sizeof(reading))
            total.unavailable = g_intern_static_string("it could not be read");
        total.value += reading.value;
        enabled_ns += reading.enabled_ns;
        running_ns += reading.running_ns;
    }
    if (enabled_ns)
        total.counted_share = MIN((double)running_ns / (double)enabled_ns, 1);
    else if (!total.unavailable)
        total.unavailable = g_intern_static_string("the program has not run yet");
    return total;
}

void task_counters__stop(struct task_counters *counters)
{
    for (u32 i = 0; counters && i < counters->event_count; i++) {
        FOR_EACH_ELEMENT (int, fd, counters->events[i].descriptors)
            ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

void task_counters__free(struct task_counters *counters)
{
    if (counters)
        close_events(counters);
    g_free(counters);
}
