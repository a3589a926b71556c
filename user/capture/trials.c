/*
 * A failed trial can cost the job all the time that it took, since the kernel may keep the tracer
 * waiting while some probes are on. So the samples tell when a phase has ended, and a function that
 * they still meet is tried only as often as the length of its last trial allows.
 */
#include "capture/trials.h"

#include "base/clock.h"
#include "capture/sampler.h"
#include "capture/switches.h"

#define WATCH_NS (10 * MILLISECOND_NS)
#define VERDICT_NS (50 * MILLISECOND_NS) /* a take-off this soon after the watch is its failure */
#define PROBATION_NS (5 * SECOND_NS)
#define FIRST_QUIET_NS (250 * MILLISECOND_NS)
#define SOONEST_RECHECK_NS (2 * SECOND_NS)
#define LATEST_RECHECK_NS (60 * SECOND_NS)
#define BUDGET_SHARE 0.05 /* that failed trials may use */

static u64 last_met_ns(const struct tracee *tracee, unsigned function)
{
    return MAX(tracee->scope->trials.taken_off_ns, sampler__last_met_ns(tracee, function));
}

void trials__consider(struct tracee *tracee, u64 now_ns)
{
    struct scope *scope = tracee->scope;
    struct trials *trials = &scope->trials;
    bool recheck = now_ns >= trials->taken_off_ns + trials->recheck_ns;
    bool functions[MAX_FUNCTIONS], any = false;

    if (now_ns < trials->taken_off_ns + trials->quiet_ns)
        return;
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        functions[function] =
            probe_set__is_off(scope->probes, function) &&
            (recheck || now_ns >= last_met_ns(tracee, function) + trials->quiet_ns);
        any |= functions[function];
    }
    if (!any)
        return;
    trials->was_quiet = !recheck;
    trials->began_ns = clock__now_ns();
    if (switches__put_back(tracee, functions, NULL))
        trials->watched_until_ns = clock__now_ns() + WATCH_NS;
    else
        trials->taken_off_ns = now_ns + SOONEST_RECHECK_NS;
}

void trials__note_take_off(struct scope *scope, double budget, u64 now_ns)
{
    struct trials *trials = &scope->trials;
    bool failed = now_ns < trials->watched_until_ns + VERDICT_NS;

    trials->taken_off_ns = clock__now_ns();
    trials->watched_until_ns = 0;
    if (!failed) {
        trials->quiet_ns = FIRST_QUIET_NS;
        trials->recheck_ns = SOONEST_RECHECK_NS;
        return;
    }

    double length_ns = (double)(trials->taken_off_ns - trials->began_ns);

    trials->recheck_ns =
        CLAMP((u64)(length_ns / (budget * BUDGET_SHARE)), SOONEST_RECHECK_NS, LATEST_RECHECK_NS);
    /* Calls can be too many to probe and yet too short for a sample to meet. */
    if (trials->was_quiet)
        trials->quiet_ns *= 2;
    trials->quiet_ns = MIN(trials->quiet_ns, trials->recheck_ns);
}

bool trials__are_watching(const struct scope *scope, u64 now_ns)
{
    return now_ns < scope->trials.watched_until_ns;
}

bool trials__expect_relapse(const struct scope *scope, u64 now_ns)
{
    return scope->trials.watched_until_ns && now_ns < scope->trials.watched_until_ns + PROBATION_NS;
}
