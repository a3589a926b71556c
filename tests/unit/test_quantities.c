#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#include "base/units.h"

static void times_have_three_digits(void **state G_GNUC_UNUSED)
{
    assert_string_equal(units__time(0).text, "0 ns");
    assert_string_equal(units__time(999).text, "999 ns");
    assert_string_equal(units__time(9996).text, "10.0 µs");
    assert_string_equal(units__time(999600).text, "1.00 ms");
    assert_string_equal(units__time(73400000000).text, "73.4 s");
    assert_string_equal(units__time(750000000000).text, "12.5 min");
    assert_string_equal(units__time(G_MAXUINT64).text, "5124096 h");
}

static void an_estimate_never_rounds_its_error_away(void **state G_GNUC_UNUSED)
{
    assert_string_equal(units__estimated_time(1200000000, 50000000).text, "~1.20 s ±0.05");
    assert_string_equal(units__estimated_time(1200000000, 1).text, "~1.20 s ±0.01");
    assert_string_equal(units__estimated_time(0, 3000000).text, "~0.00 ms ±3.00");
    assert_string_equal(units__estimated_time(1500, 0).text, "~1.50 µs");
}

static void bytes_counts_and_shares_are_readable(void **state G_GNUC_UNUSED)
{
    assert_string_equal(units__bytes(1023).text, "1023 B");
    assert_string_equal(units__bytes(1536).text, "1.50 KiB");
    assert_string_equal(units__bytes(G_MAXUINT64).text, "16.0 EiB");
    assert_string_equal(units__count(999).text, "999");
    assert_string_equal(units__count(123456).text, "123,456");
    assert_string_equal(units__count(G_MAXUINT64).text, "18,446,744,073,709,551,615");
    assert_string_equal(units__percent(0.5).text, "50.0%");
    assert_string_equal(units__percent(1e-9).text, "<0.1%");
    assert_string_equal(units__least_percent(1e-9).text, "0.0%");
    assert_string_equal(units__percent(NAN).text, "n/a");
}

static void durations_are_read_as_people_type_them(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        u64 ns;
    } good[] = {
        {"10s", 10000000000},      {"10", 10000000000},    {" 1.5 min\n", 90000000000},
        {"500MS", 500000000},      {"2µs", 2000},          {".5 Seconds", 500000000},
        {"1h 30m", 5400000000000}, {"1m30s", 90000000000},
    };
    static const char *const bad[] = {"",     "s",       "0",    "-1s",  "nan", "inf",   "0x10",
                                      "1e99", "5 years", "1h30", "1,5s", "1 2", "1.2.3s"};
    u64 ns;

    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(units__parse_duration(good[i].text, &ns, NULL));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(units__parse_duration(bad[i], &ns, NULL));
}

static void a_percentage_needs_no_sign(void **state G_GNUC_UNUSED)
{
    static const char *const good[] = {"3", "3%", " 3.0 % "};
    static const char *const bad[] = {"", "%", "0", "-3", "101", "nan", "3%%", "3x"};
    double percent;

    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        percent = 0;
        assert_true(units__parse_percent(good[i], &percent, NULL));
        assert_true(percent == 3);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(units__parse_percent(bad[i], &percent, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_have_three_digits),
        cmocka_unit_test(an_estimate_never_rounds_its_error_away),
        cmocka_unit_test(bytes_counts_and_shares_are_readable),
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(a_percentage_needs_no_sign),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
