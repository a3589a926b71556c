#include "capture/budget/governor.h"

#include "base/log.h"
#include "capture/agent/handover.h"
#include "capture/budget/ledger.h"
#include "capture/budget/reprobe.h"
#include "capture/kernel/counters.h"
#include "capture/kernel/selection.h"
#include "capture/probes/markers.h"
#include "capture/probes/probe_toggle.h"
#include "capture/sample/sampler.h"
#include "capture/state/agent_link.h"

#define UNLIMITED_BUDGET 1e6
#define REPROBE_TICK_NS (2 * MILLISECOND_NS)
#define REPROBE_CREDIT_NS (2.0 * BUSY_TICK_NS) /* to pay for a function that is hot again */

/* Every hit passes the links of all the processes that have a probe in that place. */
#define COST_PER_LINK_NS 45
/* Of the hold limit: what holds that can recur may take before the budget has to pay for them. */
#define FREE_HOLDS_SHARE 5

struct governed {
    struct ledger ledger;
    struct reprobe reprobe;
    bool essential[MAX_FUNCTIONS];
};

/* For the processes that are not traced. */
struct others_ledger {
    u64 settled_ns;
    double debt_ns;
};

void governor__enrol(struct tracee *tracee)
{
    const struct session *session = tracee->session;
    struct governed *governed = tracee->governed = g_new0(struct governed, 1);

    ledger__open(&governed->ledger, clock__now_ns());
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
        governed->essential[function] = session->catalog.rules[function].pair_flags ||
                                        selection__is_essential(&session->options, function);
}

double governor__budget(const struct tracee *tracee)
{
    return tracee->overrides.exact ? UNLIMITED_BUDGET : tracee__budget_percent(tracee) / 100;
}

void governor__publish_costs(struct tracee *tracee)
{
    struct probe_costs alone = tracee->session->costs;
    u32 links_ns = (tracee->local_ranks - 1) * COST_PER_LINK_NS;
    struct rank_segment *segment = tracee->agent ? tracee->agent->segment : NULL;
    u32 agent_ns = segment ? segment->costs.call_ps / 1000 : 0;

    if (tracee->by_agent)
        return;
    tracee->process->costs =
        (struct probe_costs){alone.call_ns + 2 * links_ns + MIN(agent_ns, alone.call_ns),
                             alone.inside_ns + links_ns, alone.trap_ns + links_ns, alone.step_ns};
    if (segment)
        segment->orders.probe_ns = alone.call_ns + 2 * links_ns;
}

static void settle(struct tracee *tracee, u64 now_ns)
{
    const struct session *session = tracee->session;
    struct tariff tariff = {governor__budget(tracee),
                            sampler__cost_ns(session),
                            session->kernel->state->hold_limit_ns / FREE_HOLDS_SHARE,
                            tracee->governed->essential,
                            MARKER_FUNCTION,
                            tracee->by_agent};

    governor__publish_costs(tracee);
    ledger__settle(&tracee->governed->ledger, &tariff, tracee->process, now_ns);
    tracee->process->refuses_holds = tracee->governed->ledger.refuses_holds;
    if (tracee->agent)
        tracee->agent->segment->process.refuses_holds = tracee->process->refuses_holds;
}

/* A timeline has one source, which is settled at the rank's first call. */
static bool must_keep_recorder(const struct tracee *tracee)
{
    return tracee->session->options.trace.settings.on;
}

/* All ranks at once, since probes and agents do not see each other's arrivals at a collective. */
static bool hand_over(struct tracee *tracee, u64 now_ns)
{
    if (!handover__is_possible(tracee) || must_keep_recorder(tracee))
        return false;
    FOR_EACH (struct tracee, rank, tracee->job->tracees) {
        if (handover__is_possible(rank)) {
            settle(rank, now_ns);
            handover__make(rank);
        }
    }
    return tracee->by_agent;
}

static void hand_over_if_hot(struct tracee *tracee, u64 now_ns)
{
    const struct process *process = tracee->process;

    if (ledger__is_worth_handing_over(&tracee->governed->ledger, governor__budget(tracee),
                                      process->hit_count, process->costs.call_ns, now_ns))
        hand_over(tracee, now_ns);
}

void governor__consider_handover(struct tracee *tracee)
{
    bool is_at_once = must_keep_recorder(tracee) || tracee->session->options.check_buffers;

    if (!is_at_once)
        hand_over_if_hot(tracee, clock__now_ns());
    else if (!tracee->process->hit_count)
        handover__make(tracee);
    if (is_at_once || !handover__is_possible(tracee))
        tracee->agent->segment->orders.may_become_recorder = false;
}

static bool take_off_hottest(struct tracee *tracee, u64 now_ns)
{
    struct governed *governed = tracee->governed;
    bool removable[MAX_FUNCTIONS] = {false}, victims[MAX_FUNCTIONS] = {false};
    g_autoptr(GError) error = NULL;

    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++)
        removable[function] = !tracee->process->off[function] && !governed->essential[function];
    removable[MARKER_FUNCTION] = markers__can_come_off(tracee);
    if (!ledger__choose_victims(&governed->ledger, governor__budget(tracee), removable,
                                tracee->coverage.was_off, victims))
        return false;
    if (hand_over(tracee, now_ns))
        return true;
    markers__take_off(tracee, victims);
    if (tracee->mpi_probes && !probe_toggle__take_off(tracee, victims, &error))
        log__warning("over the overhead budget, but %s", error->message);
    /* Ranks that wait for each other feel each other's trials. */
    reprobe__note_take_off(&governed->reprobe, governor__budget(tracee) / tracee->job->tracees->len,
                           now_ns);
    return true;
}

static void govern(struct tracee *tracee, u64 now_ns)
{
    struct governed *governed = tracee->governed;

    if (ledger__is_over_budget(&governed->ledger, governor__budget(tracee)) &&
        take_off_hottest(tracee, now_ns))
        return;
    if (tracee->coverage.any_off && governed->ledger.credit_ns > REPROBE_CREDIT_NS)
        reprobe__consider(&governed->reprobe, tracee, now_ns);
}

static void stop_counters(struct session *session)
{
    session->kernel->state->counters_stopped |= session->counters != NULL;
    g_clear_pointer(&session->counters, counters__free);
}

/* Counters are read at every context switch of the node, and other processes have a budget too. */
static void spare_others(struct session *session, u64 now_ns)
{
    struct others_ledger *ledger = session->others_ledger =
        session->others_ledger ?: g_new0(struct others_ledger, 1);
    const struct owner *owner = &session->options.owner;
    double percent = owner->is_set ? owner->others_percent : session->options.budget_percent;
    double earned_ns = percent / 100 * (double)(now_ns - ledger->settled_ns);
    double cost_ns = (double)counters__take_others_cost_ns(session->counters, session->kernel);

    ledger->debt_ns = MAX(ledger->debt_ns + cost_ns - (ledger->settled_ns ? earned_ns : 0), 0);
    ledger->settled_ns = now_ns;
    if (ledger->debt_ns + cost_ns > ALLOWANCE_NS)
        stop_counters(session);
}

/* Returns how soon it must run again. */
static u64 tick_tracee(struct session *session, struct tracee *tracee, u64 now_ns)
{
    const struct ledger *ledger = &tracee->governed->ledger;
    const struct reprobe *reprobe = &tracee->governed->reprobe;

    /* Other work brings ticks sooner, and a short interval makes any burst look hot. */
    if (now_ns >= ledger->settled_ns + BUSY_TICK_NS / 2 || reprobe__is_running(reprobe, now_ns)) {
        hand_over_if_hot(tracee, now_ns);
        settle(tracee, now_ns);
        if (session->options.mode != MODE_EXACT &&
            ledger__switches_too_often(ledger, governor__budget(tracee)))
            stop_counters(session);
        if (session->options.mode == MODE_BUDGET && !tracee->by_agent)
            govern(tracee, now_ns);
    }
    if (tracee->by_agent && !session->counters)
        return UINT64_MAX;
    if (reprobe__is_running(reprobe, now_ns))
        return REPROBE_TICK_NS;
    if (reprobe__expects_relapse(reprobe, now_ns))
        return BUSY_TICK_NS;
    return ledger__safe_delay_ns(ledger, governor__budget(tracee), tracee->process->mpi_threads);
}

u64 governor__tick(struct session *session, u64 now_ns)
{
    u64 delay_ns = session->counters ? CALM_TICK_NS : UINT64_MAX;

    if (session->counters && (session->options.mode != MODE_EXACT || session->options.owner.is_set))
        spare_others(session, now_ns);
    FOR_EACH (struct tracee, tracee, session->tracees) {
        u64 own_delay_ns =
            tracee->exited || tracee->left_ns ? UINT64_MAX : tick_tracee(session, tracee, now_ns);

        delay_ns = MIN(delay_ns, own_delay_ns);
    }
    return session->options.mode == MODE_SAMPLE ? UINT64_MAX : delay_ns;
}

u64 governor__cost_ns(struct tracee *tracee)
{
    const struct ledger *ledger = &tracee->governed->ledger;
    const struct process *process = tracee->process;

    /* Settling a running process here would let frequent readers keep the governor from acting. */
    if (tracee->exited || tracee->left_ns || tracee->session->options.mode != MODE_BUDGET)
        settle(tracee, clock__now_ns());
    return ledger->cost_ns + ledger->essential_ns + process->waited_ns + process->held_ns +
           (tracee->by_agent ? (tracee->agent ? tracee->agent->cost_ns : 0)
                             : (process->hit_count - ledger->hit_count) * process->costs.call_ns);
}

u64 governor__call_cost_ns(struct tracee *tracee)
{
    u64 cost_ns = governor__cost_ns(tracee);

    return cost_ns - tracee->governed->ledger.samples_ns;
}

u64 governor__overdraft_ns(const struct tracee *tracee)
{
    return ledger__overdraft_ns(&tracee->governed->ledger, governor__budget(tracee),
                                tracee->process->waited_ns);
}
