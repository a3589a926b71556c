#include "capture/budget/ledger.h"

#include <glib.h>
#include <math.h>

#include "base/saturating.h"

/* A function that has spent this much comes off while as much is left, for the others' bursts. */
#define RESERVE_NS (ALLOWANCE_NS / 4)
#define TARGET 0.7     /* of the budget, so that small changes do not bring the governor back */
#define HEAVY_RATE 0.1 /* from which the cost of a hit must be kept well up to date */
#define RATE_MEMORY_NS (200.0 * MILLISECOND_NS)
/* Nothing is lost by it, so the agent takes over long before the budget is spent. */
#define HANDOVER_RATE 0.005
#define HANDOVER_HITS 4000
#define BURST_HITS 50

void ledger__open(struct ledger *ledger, u64 now_ns)
{
    *ledger = (struct ledger){now_ns, now_ns, ALLOWANCE_NS, .fading = 1};
}

static double charge_hits(struct ledger *ledger, const struct tariff *tariff,
                          const struct process *process, double interval_ns, double weight)
{
    double total_ns = 0, call_ns = process->costs.call_ns;

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        u32 hits = process->hits[function] - ledger->hits[function];
        u32 extra_ns = process->extra_ns[function] - ledger->extra_ns[function];
        double cost_ns = extra_ns + hits * call_ns / (function == tariff->marker ? 2 : 1);

        if (!hits && !extra_ns && ledger->recent_rate[function] == 0)
            continue;
        ledger->hits[function] += hits;
        ledger->extra_ns[function] += extra_ns;
        ledger->spent_ns[function] += cost_ns;
        if (tariff->essential[function])
            ledger->essential_ns += (u64)cost_ns;
        else
            total_ns += cost_ns;
        ledger->latest_rate[function] = cost_ns / interval_ns;
        ledger->recent_rate[function] =
            ledger->recent_rate[function] * ledger->fading + ledger->latest_rate[function] * weight;
    }
    ledger->fading = 1;
    return total_ns;
}

static double charge_holds(struct ledger *ledger, u64 held_ns, u64 free_ns)
{
    u64 due_ns = less(held_ns, free_ns), cost_ns = due_ns - ledger->charged_holds_ns;

    ledger->charged_holds_ns = due_ns;
    ledger->refuses_holds = due_ns && ledger->credit_ns < (double)cost_ns + RESERVE_NS;
    return (double)cost_ns;
}

void ledger__settle(struct ledger *ledger, const struct tariff *tariff, struct process *process,
                    u64 now_ns)
{
    double interval_ns = MAX((double)now_ns - (double)ledger->settled_ns, 1.0);
    double weight = 1 - exp(-interval_ns / RATE_MEMORY_NS);
    u64 hit_count = process->hit_count, switch_ns = process->switch_ns;
    u64 sample_count = process->sample_count + process->counted.ticks;
    double cost_ns = (double)((sample_count - ledger->sample_count) * tariff->sample_ns);
    u64 files_ns =
        MAX(process->files.kernel_cost_ns + process->files.agent_cost_ns, ledger->files_ns);

    cost_ns += (double)(files_ns - ledger->files_ns);
    ledger->files_ns = files_ns;
    ledger->sample_rate += (cost_ns / interval_ns - ledger->sample_rate) * weight;
    ledger->fading *= 1 - weight;
    ledger->switch_rate = (double)(switch_ns - ledger->switch_ns) / interval_ns;
    cost_ns += (double)(switch_ns - ledger->switch_ns);
    ledger->switch_ns = switch_ns;
    ledger->samples_ns += (u64)cost_ns;
    ledger->last_rate = 0;
    if (!tariff->by_agent &&
        (__atomic_exchange_n(&process->has_extra_cost, false, __ATOMIC_SEQ_CST) ||
         hit_count != ledger->hit_count)) {
        double hits_ns = charge_hits(ledger, tariff, process, interval_ns, weight);

        ledger->last_rate = hits_ns / interval_ns;
        cost_ns += hits_ns;
    }
    ledger->hit_count = hit_count;
    ledger->sample_count = sample_count;
    ledger->settled_ns = now_ns;
    ledger->cost_ns += (u64)cost_ns;
    cost_ns += charge_holds(ledger, process->held_ns, tariff->free_holds_ns);
    ledger->credit_ns =
        MIN(ledger->credit_ns + tariff->budget * interval_ns - cost_ns, ALLOWANCE_NS);
}

/* Flags the hottest of the functions that have spent so much, until the rest fit the target. */
static bool flag_hottest(const struct ledger *ledger, double budget, const bool *removable,
                         double least_spent_ns, bool *victims)
{
    double excess = ledger->sample_rate - TARGET * budget;
    bool any = false;

    /* What must stay on is no reason to take off everything else. */
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        if (removable[function] && !victims[function])
            excess += ledger->recent_rate[function];
    }
    while (excess > 0) {
        int hottest = -1;

        for (int function = 0; function < MAX_FUNCTIONS; function++) {
            if (ledger->recent_rate[function] > 0 && ledger->spent_ns[function] >= least_spent_ns &&
                !victims[function] && removable[function] &&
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

bool ledger__is_over_budget(const struct ledger *ledger, double budget)
{
    return ledger->last_rate > budget * TARGET;
}

bool ledger__choose_victims(const struct ledger *ledger, double budget, const bool *removable,
                            const bool *was_off, bool *victims)
{
    double next_credit_ns = ledger->credit_ns - ledger->last_rate * BUSY_TICK_NS;
    bool any = false;

    /* A function that has been off has no exact count left to spend the allowance on. */
    for (unsigned function = 1; function < MAX_FUNCTIONS && ledger->last_rate > budget;
         function++) {
        if (was_off[function] && ledger->latest_rate[function] > budget / 2 && removable[function])
            victims[function] = any = true;
    }
    if (ledger__is_over_budget(ledger, budget) && next_credit_ns < RESERVE_NS)
        any |=
            flag_hottest(ledger, budget, removable, next_credit_ns < 0 ? 0 : RESERVE_NS, victims);
    return any;
}

bool ledger__switches_too_often(const struct ledger *ledger, double budget)
{
    return ledger->switch_rate > budget * TARGET &&
           ledger->credit_ns - ledger->switch_rate * CALM_TICK_NS < 0;
}

/* Waking is most of the tracer's own cost, so it sleeps for as long as the credit would last. */
u64 ledger__safe_delay_ns(const struct ledger *ledger, double budget, u32 threads)
{
    double lasts_ns = ledger->credit_ns / (2 * MAX(threads, 1));

    if (ledger->last_rate + ledger->switch_rate > MIN(budget, HEAVY_RATE))
        return BUSY_TICK_NS;
    return (u64)CLAMP(lasts_ns, BUSY_TICK_NS, CALM_TICK_NS);
}

u64 ledger__overdraft_ns(const struct ledger *ledger, double budget, u64 waited_ns)
{
    double earned_ns = ALLOWANCE_NS + budget * (double)(ledger->settled_ns - ledger->opened_ns);

    return (u64)MAX((double)(ledger->cost_ns + ledger->essential_ns + waited_ns) - earned_ns, 0);
}

bool ledger__is_worth_handing_over(const struct ledger *ledger, double budget, u64 hits,
                                   u32 call_ns, u64 now_ns)
{
    double cost_ns = (double)(hits - ledger->hit_count) * call_ns;

    return hits >= HANDOVER_HITS && hits - ledger->hit_count >= BURST_HITS &&
           cost_ns > MIN(budget * TARGET, HANDOVER_RATE) * (double)(now_ns - ledger->settled_ns);
}
