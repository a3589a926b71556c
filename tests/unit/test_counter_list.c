#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linux/perf_event.h>

#include "counters/list.h"

static void names_for_one_event_share_it(void **state)
{
    struct counter_list list = {0};

    (void)state;
    assert_true(counter_list__add(
        &list, "{IPC},\r\npapi_tot_cyc; CYCLES l1_dcache_load_misses r1c0:u", NULL));
    assert_int_equal(list.counter_count, 5);
    assert_int_equal(list.event_count, 4);
    assert_string_equal(list.counters[2].name, "PAPI_TOT_CYC");
    assert_int_equal(list.counters[2].weight[0], 1);
    assert_string_equal(list.counters[3].name, "L1-dcache-load-misses");
    assert_int_equal(list.events[2].type, PERF_TYPE_HW_CACHE);
    assert_int_equal(list.events[2].config[0], 0x10000);
    assert_int_equal(list.events[3].type, PERF_TYPE_RAW);
    assert_int_equal(list.events[3].config[0], 0x1c0);
    assert_true(list.events[3].exclude_kernel && !list.events[3].exclude_user);
}

static void terms_between_slashes_stay_together(void **state)
{
    struct counter_list list = {0};

    (void)state;
    assert_true(counter_list__add(&list, "software/config=0x2, name=mine/,page-faults", NULL));
    assert_int_equal(list.counter_count, 2);
    assert_int_equal(list.event_count, 1);
    assert_string_equal(list.counters[0].name, "mine");
}

static void intel_flops_weigh_each_width(void **state)
{
    static const u8 weights[] = {1, 2, 4, 8, 16};
    static const u64 codes[] = {0x03c7, 0x04c7, 0x18c7, 0x60c7, 0x80c7};
    struct counter_list list = {0};

    (void)state;
    if (!g_getenv("LIBPFM_FORCE_PMU")) {
        print_message("libpfm4 has Intel's tables only on x86\n");
        skip();
    }
    assert_true(counter_list__add(&list, "flops", NULL));
    assert_int_equal(list.event_count, 5);
    assert_memory_equal(list.counters[0].weight, weights, sizeof(weights));
    for (int i = 0; i < 5; i++)
        assert_int_equal(list.events[i].config[0] & 0xffff, codes[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_for_one_event_share_it),
        cmocka_unit_test(terms_between_slashes_stay_together),
        cmocka_unit_test(intel_flops_weigh_each_width),
    };

#ifdef __x86_64__
    g_setenv("LIBPFM_FORCE_PMU", "skx", TRUE);
#endif
    return cmocka_run_group_tests(tests, NULL, NULL);
}
