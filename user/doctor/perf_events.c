#include <unistd.h>

#include "buffers/watchpoints.h"
#include "capture/counters.h"
#include "doctor/checks.h"

/* NULL if the event can be counted, as -e would count it. */
static const char *problem_with(const char *event)
{
    struct counter_list list = {0};

    counter_list__add(&list, event, NULL);
    counters__free(counters__open(&list));
    return list.counters[0].unavailable;
}

/* Returns why no other event can be tried, or NULL. */
static const char *check_clock(struct checkup *checkup, bool privileged)
{
    g_autofree char *level = checks__read_setting("/proc/sys/kernel/perf_event_paranoid");
    const char *problem = privileged ? problem_with("cpu-clock") : NEEDS_PRIVILEGE;

    if (!privileged || !problem)
        checkup__add(checkup, "perf events", privileged ? VERDICT_OK : VERDICT_UNKNOWN, NULL,
                     "%s (kernel.perf_event_paranoid is %s)", problem ?: "allowed", level ?: "n/a");
    else
        checkup__add(checkup, "perf events", VERDICT_LIMITED,
                     "sysctl kernel.perf_event_paranoid=2, or add CAP_SYS_ADMIN; in a container, "
                     "let its seccomp filter allow perf_event_open",
                     "%s (kernel.perf_event_paranoid is %s); so no sampling, and no -e", problem,
                     level ?: "n/a");
    return privileged && problem ? "perf events are refused" : problem;
}

static void check_counters(struct checkup *checkup, const char *obstacle)
{
    const char *problem = obstacle ?: problem_with("instructions");

    if (obstacle || !problem)
        checkup__add(checkup, "hardware counters", obstacle ? VERDICT_UNKNOWN : VERDICT_OK, NULL,
                     "%s", problem ?: "instructions can be counted");
    else
        checkup__add(checkup, "hardware counters", VERDICT_LIMITED,
                     "in a virtual machine, have the hypervisor pass the PMU through",
                     "instructions: %s; -e counts only software events", problem);
}

static void check_watchpoints(struct checkup *checkup, bool privileged)
{
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct armed_word words[WATCHPOINTS] = {0};
    struct watchpoints *watchpoints =
        watchpoints__new(g_array_append_vals(threads, &(pid_t){getpid()}, 1), -1, words);
    unsigned count = watchpoints__count(watchpoints);

    if (count == WATCHPOINTS)
        checkup__add(checkup, "watchpoints", VERDICT_OK, NULL, "%u for each thread", count);
    else if (!privileged)
        checkup__add(checkup, "watchpoints", VERDICT_UNKNOWN, NULL, NEEDS_PRIVILEGE);
    else
        checkup__add(checkup, "watchpoints", VERDICT_LIMITED, NULL,
                     "%s; --check-buffers watches %s loads and stores",
                     watchpoints__problem(watchpoints), count ? "fewer" : "no");
    watchpoints__free(watchpoints);
}

void checks__perf_events(struct checkup *checkup, bool privileged)
{
    check_counters(checkup, check_clock(checkup, privileged));
    check_watchpoints(checkup, privileged);
}
