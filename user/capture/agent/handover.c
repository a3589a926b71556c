#include "capture/agent/handover.h"

#include <string.h>

#include "base/log.h"
#include "capture/agent/mirror.h"
#include "capture/collect/breakdown.h"
#include "capture/probes/coverage.h"
#include "capture/probes/markers.h"
#include "capture/probes/probe_toggle.h"
#include "capture/sample/sampler.h"
#include "capture/state/tables.h"

bool handover__is_possible(const struct tracee *tracee)
{
    const struct agent_link *link = tracee->agent;

    return link && !tracee->by_agent && !tracee->exited && !tracee->left_ns && !link->is_bypassed &&
           link->segment->state == AGENT_RECORDING;
}

/* A call is counted by the probes first, so each thread can have them one ahead. */
static bool has_seen_every_call(const struct tracee *tracee)
{
    struct place_key key = {.tracee_id = tracee->id};
    struct function_totals probed, wrapped;

    for (key.function = 1; key.function < FIRST_PAIR_FUNCTION; key.function++) {
        if (!tracee->process->hits[key.function] || !LOOK_UP(tracee, functions, &key, &probed))
            continue;
        if (!tables__look_up_agent(tracee->agent, TABLE_functions, &key, &wrapped))
            wrapped.totals.count = 0;
        if (!tracee->agent->segment->process.hits[key.function] ||
            probed.totals.count > wrapped.totals.count + tracee->process->peak_mpi_threads) {
            log__debug("calls of %s bypass the agent in process %d",
                       tracee->session->catalog.names[key.function], tracee->pid);
            return false;
        }
    }
    return true;
}

bool handover__make(struct tracee *tracee)
{
    struct agent_link *link = tracee->agent;
    struct process *process = tracee->process;

    if (!handover__is_possible(tracee))
        return false;
    link->segment->orders.may_become_recorder = false;
    link->is_bypassed = !has_seen_every_call(tracee);
    if (link->is_bypassed)
        return false;
    __atomic_store_n(&process->counts_unsplit, true, __ATOMIC_SEQ_CST);
    process->frozen = true;
    coverage__close(tracee);
    markers__detach(tracee);
    sampler__stop(tracee);
    sampler__forget(tracee);
    link->segment->orders.probe_ns = 0;
    link->segment->orders.is_recorder = tracee->by_agent = true;
    link->earlier_cost_ns = link->segment->cost_ps / 1000;

    /* What the probes have missed, the agent has not. */
    tracee->coverage = (struct coverage){0};
    memcpy(tracee->coverage.covered, link->has_hook, sizeof(link->has_hook));
    memset(process->off, false, sizeof(process->off));
    memset(process->cut_ns, 0, sizeof(process->cut_ns));
    process->has_unseen_exits = false;
    process->trust_requests_after_ns = probe_toggle__agent_trusts_after_ns(tracee->session);
    breakdown__prepare_for_agent(tracee, &process->breakdown);
    mirror__refresh(tracee);
    return true;
}
