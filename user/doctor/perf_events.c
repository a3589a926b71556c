#include <unistd.h>

#include "buffers/watchpoints.h"
#include "capture/kernel/counters.h"
#include "capture/links/links.h"
#include "doctor/checks.h"

#define HIGHEST_UPSTREAM_LEVEL 2
#define LOWER_THE_LEVEL "sysctl kernel.perf_event_paranoid=2"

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
    g_autofree char *setting = g_strdup_printf("kernel.perf_event_paranoid is %s", level ?: "n/a");
    /* Debian's and Ubuntu's kernels have such levels, at which CAP_PERFMON is not enough. */
    bool needs_admin = level && g_ascii_strtoll(level, NULL, 10) > HIGHEST_UPSTREAM_LEVEL;
    const char *problem = privileged ? problem_with("cpu-clock") : NEEDS_PRIVILEGE;

    if (!privileged || !problem) {
        checkup__add(checkup, "perf events", privileged ? VERDICT_OK : VERDICT_UNKNOWN,
                     needs_admin ? "for the monitor's service, " LOWER_THE_LEVEL : NULL, "%s (%s)",
                     problem ?: "allowed", setting);
        return problem;
    }
    checkup__add(checkup, "perf events", links__are_classic() ? VERDICT_FAILED : VERDICT_LIMITED,
                 needs_admin ? LOWER_THE_LEVEL : "let the seccomp filter allow perf_event_open",
                 "%s (%s); sampling, -e and classic uprobes need them", problem, setting);
    return "perf events are refused";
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
