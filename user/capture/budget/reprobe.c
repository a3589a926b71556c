/*
 * A failed trial can cost the job all the time that it took, since the kernel may keep the tracer
 * waiting while some probes are on. So the samples tell when a phase has ended, and a function that
 * they still meet is tried only as often as the length of its last trial allows.
 */
#include "capture/budget/reprobe.h"

#include "base/clock.h"
#include "capture/probes/probe_toggle.h"
#include "capture/sample/sampler.h"

#define TRIAL_NS (10 * MILLISECOND_NS)
#define VERDICT_NS (50 * MILLISECOND_NS) /* a take-off this soon after a trial is its failure */
#define PROBATION_NS (5 * SECOND_NS)
#define FIRST_QUIET_NS (250 * MILLISECOND_NS)
#define SOONEST_RECHECK_NS (2 * SECOND_NS)
#define LATEST_RECHECK_NS (60 * SECOND_NS)
#define BUDGET_SHARE 0.05 /* that failed trials may use */

void reprobe__consider(struct reprobe *reprobe, struct tracee *tracee, u64 now_ns)
{
    bool recheck = now_ns >= reprobe->taken_off_ns + reprobe->recheck_ns;
    bool functions[MAX_FUNCTIONS], any = false;

    if (now_ns < reprobe->taken_off_ns + reprobe->quiet_ns)
        return;
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        functions[function] =
            tracee->process->off[function] &&
            (recheck || now_ns >= sampler__last_met_ns(tracee, function) + reprobe->quiet_ns);
        any |= functions[function];
    }
    if (!any)
        return;
    reprobe->was_quiet = !recheck;
    reprobe->began_ns = clock__now_ns();
    if (probe_toggle__put_back(tracee, functions, NULL))
        reprobe->trial_until_ns = clock__now_ns() + TRIAL_NS;
    else
        reprobe->taken_off_ns = now_ns + SOONEST_RECHECK_NS;
}

void reprobe__note_take_off(struct reprobe *reprobe, double budget, u64 now_ns)
{
    bool failed = now_ns < reprobe->trial_until_ns + VERDICT_NS;

    reprobe->taken_off_ns = clock__now_ns();
    reprobe->trial_until_ns = 0;
    if (!failed) {
        reprobe->quiet_ns = FIRST_QUIET_NS;
        reprobe->recheck_ns = SOONEST_RECHECK_NS;
        return;
    }

    double length_ns = (double)(reprobe->taken_off_ns - reprobe->began_ns);

    reprobe->recheck_ns =
        CLAMP((u64)(length_ns / (budget * BUDGET_SHARE)), SOONEST_RECHECK_NS, LATEST_RECHECK_NS);
    /* Calls can be too many to probe and yet too short for a sample to meet. */
    if (reprobe->was_quiet)
        reprobe->quiet_ns *= 2;
    reprobe->quiet_ns = MIN(reprobe->quiet_ns, reprobe->recheck_ns);
}

bool reprobe__is_running(const struct reprobe *reprobe, u64 now_ns)
{
    return now_ns < reprobe->trial_until_ns;
}

bool reprobe__expects_relapse(const struct reprobe *reprobe, u64 now_ns)
{
    return reprobe->trial_until_ns && now_ns < reprobe->trial_until_ns + PROBATION_NS;
}
