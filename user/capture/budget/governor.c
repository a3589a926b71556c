#include "capture/budget/governor.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/kernel/counters.h"
#include "capture/kernel/selection.h"
#include "capture/lifecycle/tracee.h"
#include "capture/probes/markers.h"
#include "capture/probes/probe_toggle.h"

#define TICK_NS (20 * MILLISECOND_NS)
#define CALM_TICK_NS (100 * MILLISECOND_NS)
#define ALLOWANCE_NS (200.0 * MILLISECOND_NS)
/* A function that has spent this much comes off while as much is left, for the others' bursts. */
#define RESERVE_NS (ALLOWANCE_NS / 4)
#define TARGET 0.7     /* of the budget, so that small changes do not bring the governor back */
#define HEAVY_RATE 0.1 /* from which the cost of a hit must be kept well up to date */
#define UNLIMITED_BUDGET 1e6
#define RATE_MEMORY_NS (200.0 * MILLISECOND_NS)

#define REPROBE_TICK_NS (2 * MILLISECOND_NS)
#define REPROBE_CREDIT_NS (2.0 * TICK_NS) /* to pay for a function that is hot again */

/* Every hit passes the links of all the processes that have a probe in that place. */
#define COST_PER_LINK_NS 45
/* Of the hold limit: what holds that can recur may take before the budget has to pay for them. */
#define FREE_HOLDS_SHARE 5

struct ledger {
    u64 settled_ns;
    double credit_ns;
    u64 opened_ns, cost_ns;
    u64 samples_ns;   /* the part of the cost that is for samples and context switches */
    u64 essential_ns; /* of functions that must stay on, which the credit does not pay for */
    double last_rate; /* of the latest interval */
    u64 hit_count, sample_count, switch_ns, charged_holds_ns;
    u32 hits[MAX_FUNCTIONS], extra_ns[MAX_FUNCTIONS];
    /* Cost as a share of time. */
    float recent_rate[MAX_FUNCTIONS], latest_rate[MAX_FUNCTIONS];
    float spent_ns[MAX_FUNCTIONS];
    double fading; /* by which recent_rate is yet to be multiplied */
    double sample_rate, switch_rate;
};

struct ledger *governor__open_ledger(void)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->opened_ns = ledger->settled_ns = clock__now_ns();
    ledger->credit_ns = ALLOWANCE_NS;
    ledger->fading = 1;
    return ledger;
}

static double budget_of(const struct tracee *tracee)
{
    if (tracee->overrides.exact)
        return UNLIMITED_BUDGET;
    return (tracee->overrides.budget_percent ?: tracee->session->options.budget_percent) / 100;
}

static u64 links_ns(const struct tracee *tracee)
{
    return (u64)(tracee__local_ranks(tracee) - 1) * COST_PER_LINK_NS;
}

static u64 call_ns(const struct tracee *tracee)
{
    return tracee->session->costs.call_ns + 2 * links_ns(tracee);
}

void governor__publish_costs(struct tracee *tracee)
{
    const struct hit_costs *costs = &tracee->session->costs;

    tracee->process->costs =
        (struct probe_costs){call_ns(tracee), costs->inside_ns + links_ns(tracee),
                             costs->trap_ns + links_ns(tracee), costs->step_ns};
}

static double charge_hits(struct tracee *tracee, double interval_ns, double weight)
{
    const struct session *session = tracee->session;
    const struct process *process = tracee->process;
    struct ledger *ledger = tracee->ledger;
    double total_ns = 0, hit_ns = (double)call_ns(tracee);

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        u32 hits = process->hits[function] - ledger->hits[function];
        u32 extra_ns = process->extra_ns[function] - ledger->extra_ns[function];
        double cost_ns = 0;

        if (hits || extra_ns) {
            /* A marker has no exit. */
            cost_ns = extra_ns + hits * hit_ns / (function == MARKER_FUNCTION ? 2 : 1);
            ledger->hits[function] += hits;
            ledger->extra_ns[function] += extra_ns;
            ledger->spent_ns[function] += cost_ns;
            if (session->catalog.rules[function].pair_flags ||
                selection__is_essential(&session->options, function))
                ledger->essential_ns += (u64)cost_ns;
            else
                total_ns += cost_ns;
        } else if (ledger->recent_rate[function] == 0) {
            continue;
        }
        ledger->latest_rate[function] = cost_ns / interval_ns;
        ledger->recent_rate[function] =
            ledger->recent_rate[function] * ledger->fading + ledger->latest_rate[function] * weight;
    }
    ledger->fading = 1;
    return total_ns;
}

static double charge_holds(struct tracee *tracee)
{
    u64 free_ns = tracee->session->kernel->state->hold_limit_ns / FREE_HOLDS_SHARE;
    u64 due_ns = MAX(tracee->process->held_ns, free_ns) - free_ns;
    u64 cost_ns = due_ns - tracee->ledger->charged_holds_ns;

    tracee->ledger->charged_holds_ns = due_ns;
    tracee->process->refuses_holds =
        due_ns && tracee->ledger->credit_ns < (double)cost_ns + RESERVE_NS;
    return (double)cost_ns;
}

static void settle(struct tracee *tracee, u64 now_ns)
{
    const struct session *session = tracee->session;
    struct ledger *ledger = tracee->ledger;
    double interval_ns = MAX((double)now_ns - (double)ledger->settled_ns, 1.0);
    double weight = 1 - exp(-interval_ns / RATE_MEMORY_NS);
    u64 hit_count = tracee->process->hit_count,
        sample_count = tracee->process->sample_count + tracee->process->counted.ticks;
    u64 switch_ns = tracee->process->switch_ns;
    double cost_ns = (double)(sample_count - ledger->sample_count) * session->costs.sample_ns;

    ledger->sample_rate += (cost_ns / interval_ns - ledger->sample_rate) * weight;
    ledger->fading *= 1 - weight;
    ledger->switch_rate = (double)(switch_ns - ledger->switch_ns) / interval_ns;
    cost_ns += (double)(switch_ns - ledger->switch_ns);
    ledger->switch_ns = switch_ns;
    ledger->samples_ns += (u64)cost_ns;
    ledger->last_rate = 0;
    if (__atomic_exchange_n(&tracee->process->has_extra_cost, false, __ATOMIC_SEQ_CST) ||
        hit_count != ledger->hit_count) {
        double hits_ns = charge_hits(tracee, interval_ns, weight);

        ledger->last_rate = hits_ns / interval_ns;
        cost_ns += hits_ns;
    }
    ledger->hit_count = hit_count;
    ledger->sample_count = sample_count;
    ledger->settled_ns = now_ns;
    ledger->cost_ns += (u64)cost_ns;
    cost_ns += charge_holds(tracee);
    ledger->credit_ns =
        MIN(ledger->credit_ns + budget_of(tracee) * interval_ns - cost_ns, ALLOWANCE_NS);
    governor__publish_costs(tracee);
}

static bool can_come_off(const struct tracee *tracee, unsigned function)
{
    if (function == MARKER_FUNCTION)
        return markers__can_come_off(tracee);
    return function != NO_FUNCTION && function < FIRST_PAIR_FUNCTION &&
           !tracee->process->off[function] &&
           !selection__is_essential(&tracee->session->options, function);
}

/* Flags the hottest of the functions that have spent so much, until the rest fit the target. */
static bool flag_hottest(const struct tracee *tracee, double least_spent_ns, bool *victims)
{
    const struct ledger *ledger = tracee->ledger;
    double excess = ledger->sample_rate - TARGET * budget_of(tracee);
    bool any = false;

    /* What must stay on is no reason to take off everything else. */
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        if (can_come_off(tracee, function) && !victims[function])
            excess += ledger->recent_rate[function];
    }
    while (excess > 0) {
        int hottest = -1;

        for (int function = 0; function < MAX_FUNCTIONS; function++) {
            if (ledger->recent_rate[function] > 0 && ledger->spent_ns[function] >= least_spent_ns &&
                !victims[function] && can_come_off(tracee, function) &&
                (hottest < 0 || ledger->recent_rate[function] > ledger->recent_rate[hottest]))
                hottest = function;
        }
        if (hottest < 0)
            break;
        victims[hottest] = any = true;
        excess -= ledger->recent_rate[hottest];
    }
    return any;
}

static bool flag_victims(const struct tracee *tracee, bool *victims)
{
    const struct ledger *ledger = tracee->ledger;
    double budget = budget_of(tracee);
    double credit_at_next_tick_ns = ledger->credit_ns - ledger->last_rate * TICK_NS;
    bool any = false;

    if (ledger->last_rate <= budget * TARGET)
        return false;
    /* A function that has been off has no exact count left to spend the allowance on. */
    for (unsigned function = 1; function < MAX_FUNCTIONS && ledger->last_rate > budget;
         function++) {
        if (tracee->was_off[function] && ledger->latest_rate[function] > budget / 2 &&
            can_come_off(tracee, function))
            victims[function] = any = true;
    }
    if (credit_at_next_tick_ns < RESERVE_NS)
        any |= flag_hottest(tracee, credit_at_next_tick_ns < 0 ? 0 : RESERVE_NS, victims);
    return any;
}

static void take_off(struct tracee *tracee, const bool *victims, u64 now_ns)
{
    g_autoptr(GError) error = NULL;

    markers__take_off(tracee, victims);
    if (!tracee->mpi_probes)
        return;
    if (!probe_toggle__take_off(tracee, victims, &error))
        log__warning("over the overhead budget, but %s", error->message);
    /* Ranks that wait for each other feel each other's trials. */
    reprobe__note_take_off(tracee->mpi_probes, budget_of(tracee) / tracee->job->tracees->len,
                           now_ns);
}

/* Whether the programs on context switches are what is about to use up the credit. */
static bool switches_too_often(const struct tracee *tracee)
{
    const struct ledger *ledger = tracee->ledger;

    return ledger->switch_rate > budget_of(tracee) * TARGET &&
           ledger->credit_ns - ledger->switch_rate * CALM_TICK_NS < 0;
}

static void govern(struct tracee *tracee, u64 now_ns)
{
    bool victims[MAX_FUNCTIONS] = {0};

    if (flag_victims(tracee, victims))
        take_off(tracee, victims, now_ns);
    else if (tracee->mpi_probes && tracee->mpi_probes->any_off &&
             tracee->ledger->credit_ns > REPROBE_CREDIT_NS)
        reprobe__consider(tracee, now_ns);
}

/* Waking is most of the tracer's own cost, so it sleeps for as long as the credit would last. */
static u64 safe_delay_ns(const struct tracee *tracee)
{
    const struct ledger *ledger = tracee->ledger;
    double lasts_ns = ledger->credit_ns / (2 * MAX(tracee->process->mpi_threads, 1));

    if (ledger->last_rate + ledger->switch_rate > MIN(budget_of(tracee), HEAVY_RATE))
        return TICK_NS;
    return (u64)CLAMP(lasts_ns, TICK_NS, CALM_TICK_NS);
}

/* Counters are read at every context switch of the node, and other processes have a budget too. */
static void spare_others(struct session *session, u64 now_ns)
{
    struct others_ledger *ledger = &session->others;
    double earned_ns =
        session->options.budget_percent / 100 * (double)(now_ns - ledger->settled_ns);
    double cost_ns = (double)counters__take_others_cost_ns(session->counters, session->kernel);

    ledger->debt_ns = MAX(ledger->debt_ns + cost_ns - (ledger->settled_ns ? earned_ns : 0), 0);
    ledger->settled_ns = now_ns;
    if (ledger->debt_ns + cost_ns > ALLOWANCE_NS)
        counters__stop_for_budget(session);
}

u64 governor__tick(struct session *session, u64 now_ns)
{
    u64 delay_ns = CALM_TICK_NS;

    if (session->counters && session->options.mode != MODE_EXACT)
        spare_others(session, now_ns);
    FOR_EACH (struct tracee, tracee, session->tracees) {
        const struct mpi_probes *mpi = tracee->mpi_probes;

        if (tracee->exited || tracee->left_ns)
            continue;
        /* Other work brings ticks sooner, and a short interval makes any burst look hot. */
        if (now_ns >= tracee->ledger->settled_ns + TICK_NS / 2 ||
            (mpi && reprobe__is_running(mpi, now_ns))) {
            settle(tracee, now_ns);
            if (session->options.mode != MODE_EXACT && switches_too_often(tracee))
                counters__stop_for_budget(session);
            if (session->options.mode == MODE_BUDGET)
                govern(tracee, now_ns);
        }
        if (mpi && reprobe__is_running(mpi, now_ns))
            delay_ns = REPROBE_TICK_NS;
        else if (mpi && reprobe__expect_relapse(mpi, now_ns))
            delay_ns = MIN(delay_ns, TICK_NS);
        delay_ns = MIN(delay_ns, safe_delay_ns(tracee));
    }
    return session->options.mode == MODE_SAMPLE ? UINT64_MAX : delay_ns;
}

u64 governor__cost_ns(struct tracee *tracee)
{
    const struct ledger *ledger = tracee->ledger;

    /* Settling a running process here would let frequent readers keep the governor from acting. */
    if (tracee->exited || tracee->left_ns || tracee->session->options.mode != MODE_BUDGET)
        settle(tracee, clock__now_ns());
    return ledger->cost_ns + ledger->essential_ns + tracee->process->waited_ns +
           tracee->process->held_ns +
           (tracee->process->hit_count - ledger->hit_count) * call_ns(tracee);
}

u64 governor__call_cost_ns(struct tracee *tracee)
{
    u64 cost_ns = governor__cost_ns(tracee);

    return cost_ns - tracee->ledger->samples_ns;
}

u64 governor__overdraft_ns(const struct tracee *tracee)
{
    const struct ledger *ledger = tracee->ledger;
    double earned_ns = budget_of(tracee) * (double)(ledger->settled_ns - ledger->opened_ns);

    return (u64)MAX((double)(ledger->cost_ns + ledger->essential_ns + tracee->process->waited_ns) -
                        ALLOWANCE_NS - earned_ns,
                    0);
}
