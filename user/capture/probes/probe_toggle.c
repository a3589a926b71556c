#include "capture/probes/probe_toggle.h"

#include "base/clock.h"
#include "capture/collect/breakdown.h"
#include "capture/collect/trace.h"
#include "capture/kernel/selection.h"
#include "capture/probes/mpi_probes.h"
#include "capture/sample/sampler.h"

static bool begins_transfer(const struct call_rule *rule)
{
    return rule->position[ROLE_NEW_REQUEST] || rule->action == ACTION_START;
}

u64 probe_toggle__agent_trusts_after_ns(const struct session *session)
{
    bool skips_completions = false, skips_posts = false;

    for (unsigned function = 0; function < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &session->catalog.rules[function];
        bool skipped = !selection__has(&session->options, function);

        skips_completions |= skipped && rule->action == ACTION_COMPLETE;
        skips_posts |= skipped && begins_transfer(rule);
    }
    return skips_completions && skips_posts ? UINT64_MAX : 0;
}

/*
 * A request that completed unseen leaves its entry behind. If its value is then reused by a call
 * that is not seen either, the entry would pass for the new request.
 */
static void update_request_trust(struct tracee *tracee, u64 now_ns)
{
    const struct session *session = tracee->session;
    u64 *trust_after_ns = &tracee->process->trust_requests_after_ns;
    bool missed_completions = false, missing_posts = false;

    for (unsigned function = 0; function < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &session->catalog.rules[function];
        bool skipped = !selection__has(&session->options, function);

        if (rule->action == ACTION_COMPLETE)
            missed_completions |= skipped || tracee->coverage.was_off[function];
        if (begins_transfer(rule))
            missing_posts |= skipped || tracee->process->off[function];
    }
    if (missed_completions && missing_posts)
        *trust_after_ns = UINT64_MAX;
    else if (*trust_after_ns == UINT64_MAX)
        *trust_after_ns = now_ns;
}

/* Makes the tracee's flags say what its probes do, or are about to. */
static void follow_probes(struct tracee *tracee, const bool *coming_off)
{
    const struct probe_set *probes = tracee->mpi_probes->probes;
    struct process *process = tracee->process;
    bool off[MAX_FUNCTIONS], any_off = false;
    u64 now_ns;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        tracee->coverage.covered[function] |= probe_set__covers(probes, function);
        off[function] =
            tracee->coverage.covered[function] &&
            (probe_set__is_off(probes, function) || (coming_off && coming_off[function]));
        any_off |= off[function];
    }
    /* Sampling must be under way before there is time that only it can see. */
    if (any_off)
        sampler__start(tracee);
    now_ns = clock__now_ns();
    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        if (off[function] && !process->off[function])
            process->cut_ns[function] = now_ns;
        if (off[function] != process->off[function])
            trace__note_switch(tracee, function, off[function], now_ns);
        process->off[function] = off[function];
        tracee->coverage.was_off[function] |= off[function];
    }
    tracee->coverage.any_off = any_off;
    tracee->coverage.all_were_off |= tracee->session->options.mode == MODE_SAMPLE;
    update_request_trust(tracee, now_ns);
    breakdown__follow_probes(tracee);
    sampler__note_switch(tracee, now_ns);
}

void probe_toggle__follow(struct tracee *tracee)
{
    follow_probes(tracee, NULL);
}

bool probe_toggle__take_off(struct tracee *tracee, const bool *functions, GError **error)
{
    follow_probes(tracee, functions);
    if (probe_set__take_off(tracee->mpi_probes->probes, functions, error))
        return true;
    follow_probes(tracee, NULL);
    return false;
}

bool probe_toggle__put_back(struct tracee *tracee, const bool *functions, GError **error)
{
    if (!probe_set__put_back(tracee->mpi_probes->probes, functions, error))
        return false;
    follow_probes(tracee, NULL);
    return true;
}
