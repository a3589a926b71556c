/* The governor's decisions, on made-up counters and a made-up clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "capture/budget/ledger.h"

#define BUDGET 0.03
#define CALL_NS 2000

enum {
    HOT = 1,
    WARM,
    COLD,
    MARKER
};

static struct process process;
static struct ledger ledger;
static bool essential[MAX_FUNCTIONS], removable[MAX_FUNCTIONS], was_off[MAX_FUNCTIONS];
static bool victims[MAX_FUNCTIONS];
static u64 now_ns;
static bool by_agent;

static int start(void **unused)
{
    (void)unused;
    process = (struct process){.costs.call_ns = CALL_NS};
    memset(essential, false, sizeof(essential));
    memset(was_off, false, sizeof(was_off));
    memset(removable, true, sizeof(removable));
    now_ns = SECOND_NS;
    by_agent = false;
    ledger__open(&ledger, now_ns);
    return 0;
}

static void call(unsigned function, u32 times)
{
    process.hits[function] += times;
    process.hit_count += times;
}

/* Returns whether any function must come off. */
static bool tick(void)
{
    struct tariff tariff = {BUDGET, 3ULL * CALL_NS, SECOND_NS, essential, MARKER, by_agent};

    now_ns += BUSY_TICK_NS;
    ledger__settle(&ledger, &tariff, &process, now_ns);
    memset(victims, false, sizeof(victims));
    return ledger__choose_victims(&ledger, BUDGET, removable, was_off, victims);
}

/* The number of the first tick at which something comes off; 0 if none does in 20 s. */
static int run(u32 hot, u32 warm, u32 cold)
{
    for (int ticks = 1; ticks <= 1000; ticks++) {
        call(HOT, hot), call(WARM, warm), call(COLD, cold);
        if (tick())
            return ticks;
    }
    return 0;
}

static void a_job_within_the_budget_stays_exact(void **unused)
{
    (void)unused;
    assert_int_equal(run(200, 90, 10), 0);
    assert_int_equal(ledger.cost_ns, 600 * MILLISECOND_NS);
    assert_int_equal(ledger__overdraft_ns(&ledger, BUDGET, 0), 0);
}

/* Each tick costs 10.22 ms and earns 0.6. After 15, the next would leave under 50 ms. */
static void only_the_hot_function_comes_off_and_only_after_the_allowance(void **unused)
{
    (void)unused;
    assert_int_equal(run(5000, 100, 10), 15);
    assert_true(victims[HOT] && !victims[WARM] && !victims[COLD]);
    assert_int_equal(ledger__safe_delay_ns(&ledger, BUDGET, 1), BUSY_TICK_NS);
}

static void functions_come_off_until_the_rest_fit(void **unused)
{
    (void)unused;
    assert_int_equal(run(5000, 4000, 10), 8);
    assert_true(victims[HOT] && victims[WARM] && !victims[COLD]);
}

static void a_function_that_was_off_gets_no_second_allowance(void **unused)
{
    (void)unused;
    was_off[HOT] = true;
    assert_int_equal(run(5000, 100, 10), 1);
    assert_true(victims[HOT] && !victims[WARM]);
}

static void an_essential_function_costs_the_others_nothing(void **unused)
{
    (void)unused;
    essential[HOT] = true;
    removable[HOT] = false;
    assert_int_equal(run(5000, 100, 0), 0);
    /* 10.2 s spent, against 0.2 s and 3% of 20 s. */
    assert_int_equal((ledger__overdraft_ns(&ledger, BUDGET, 0) + 500) / 1000, 9400000);
}

static void markers_samples_and_extras_have_their_prices(void **unused)
{
    (void)unused;
    call(MARKER, 10);
    process.sample_count = 5;
    process.extra_ns[COLD] = 7;
    tick();
    assert_int_equal(ledger.cost_ns, 10 * CALL_NS / 2 + 5 * 3 * CALL_NS + 7);
    assert_int_equal(ledger.samples_ns, 5 * 3 * CALL_NS);
    assert_int_equal(ledger__safe_delay_ns(&ledger, BUDGET, 1), CALM_TICK_NS);
    assert_int_equal(ledger__safe_delay_ns(&ledger, BUDGET, 4), 25 * MILLISECOND_NS);
}

static void holds_are_refused_once_they_have_used_the_credit(void **unused)
{
    (void)unused;
    process.held_ns = SECOND_NS + 100 * MILLISECOND_NS;
    tick();
    assert_false(ledger.refuses_holds);
    process.held_ns += 60 * MILLISECOND_NS;
    tick();
    assert_true(ledger.refuses_holds);
}

/* Each tick costs 4 ms and earns 0.6. After 53, less is left than a calm tick would take. */
static void context_switches_stop_the_counters_in_time(void **unused)
{
    int ticks = 0;

    (void)unused;
    for (; ticks < 1000 && !ledger__switches_too_often(&ledger, BUDGET); ticks++) {
        process.switch_ns += 4 * MILLISECOND_NS;
        tick();
    }
    assert_int_equal(ticks, 53);
}

static bool wants_agent(void)
{
    return ledger__is_worth_handing_over(&ledger, BUDGET, process.hit_count, CALL_NS,
                                         now_ns + BUSY_TICK_NS);
}

/* 50 calls in a tick are 0.5% of it. */
static void the_agent_takes_over_from_a_lasting_rate(void **unused)
{
    (void)unused;
    call(HOT, 3999);
    assert_false(wants_agent());
    tick();
    call(HOT, 50);
    assert_false(wants_agent());
    call(HOT, 1);
    assert_true(wants_agent());
}

static void an_agents_calls_cost_no_credit(void **unused)
{
    (void)unused;
    by_agent = true;
    assert_int_equal(run(100000, 0, 0), 0);
    assert_int_equal(ledger.cost_ns, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_job_within_the_budget_stays_exact, start),
        cmocka_unit_test_setup(only_the_hot_function_comes_off_and_only_after_the_allowance, start),
        cmocka_unit_test_setup(functions_come_off_until_the_rest_fit, start),
        cmocka_unit_test_setup(a_function_that_was_off_gets_no_second_allowance, start),
        cmocka_unit_test_setup(an_essential_function_costs_the_others_nothing, start),
        cmocka_unit_test_setup(markers_samples_and_extras_have_their_prices, start),
        cmocka_unit_test_setup(holds_are_refused_once_they_have_used_the_credit, start),
        cmocka_unit_test_setup(context_switches_stop_the_counters_in_time, start),
        cmocka_unit_test_setup(the_agent_takes_over_from_a_lasting_rate, start),
        cmocka_unit_test_setup(an_agents_calls_cost_no_credit, start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
