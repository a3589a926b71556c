/* What the variables and /metrics say of a rank whose time is an estimate. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "monitor/job_series.h"
#include "record/schema.h"

static struct rank *measure(void *by_agent)
{
    struct rank *rank = rank__new();
    struct call send = {.name = g_intern_string("MPI_Send"),
                        .figures = {.count = 900, .time_ns = 10, .bytes_sent = 80}};

    rank->by_agent = *(bool *)by_agent;
    rank->wall_ns = 100;
    rank->mpi_sampled_ns = send.figures.sampled_ns = 30;
    send.figures.partial = !rank->by_agent;
    g_array_append_val(rank->calls, send);
    return rank;
}

static void add_regions(void *by_agent, struct rank *rank)
{
    struct region region = {.path = g_intern_string("solve"), .mpi_ns = 40};

    schema__init(&region_schema, &region);
    region.mpi_estimated = *(bool *)by_agent;
    region.calls_partial = !region.mpi_estimated;
    g_array_append_val(rank->regions, region);
}

static struct subject *new_subject(bool *by_agent)
{
    static const struct pvar_source source = {.measure = measure, .add_regions = add_regions};
    struct subject *subject = subject__new(
        &(struct subject){.identity = {.job_id = "1", .job_key = "key", .program = "app"},
                          .source = &source,
                          .traced = by_agent});

    subject__refresh(subject);
    return subject;
}

static void check_variables(bool by_agent)
{
    static const struct {
        const char *name;
        u64 value;
        enum quality with_probes, with_agent;
    } expected[] = {
        {"mpitrace_calls_count", 900, QUALITY_LOWER_BOUND, QUALITY_EXACT},
        {"mpitrace_calls_bytes_sent", 80, QUALITY_LOWER_BOUND, QUALITY_EXACT},
        {"mpitrace_calls_time_ns", 40, QUALITY_ESTIMATE, QUALITY_ESTIMATE},
        {"mpitrace_time_mpi_ns", 30, QUALITY_ESTIMATE, QUALITY_ESTIMATE},
        {"mpitrace_current_call", 0, QUALITY_ESTIMATE, QUALITY_EXACT},
        {"mpitrace_regions_mpi_ns", 40, QUALITY_LOWER_BOUND, QUALITY_ESTIMATE},
        {"mpitrace_regions_calls", 0, QUALITY_LOWER_BOUND, QUALITY_EXACT},
    };
    struct subject *subject = new_subject(&by_agent);

    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(GArray) values = pvar__read(
            registry__find(subject__registry(subject), expected[i].name, NULL), NULL, NULL);
        struct pvar_value value = g_array_index(values, struct pvar_value, 0);

        assert_int_equal(value.whole, expected[i].value);
        assert_int_equal(value.quality,
                         by_agent ? expected[i].with_agent : expected[i].with_probes);
    }
    subject__unref(subject);
}

static void check_metrics(bool by_agent)
{
    struct subject *subject = new_subject(&by_agent);
    struct job_series *job = job_series__new(&subject->identity);
    struct exposition *exposition = exposition__new();

    job_series__begin(job);
    job_series__add(job, subject);
    job_series__end(job, true);
    job_series__write(job, exposition);

    g_autoptr(GString) page = exposition__finish(exposition);

    assert_non_null(strstr(page->str, "call_seconds_total\",quality=\"estimate\""));
    assert_non_null(strstr(page->str, "call_duration_seconds\",quality=\"lower_bound\""));
    assert_int_equal(!strstr(page->str, "calls_total\",quality="), by_agent);
    assert_int_equal(!strstr(page->str, "message_size_bytes\",quality="), by_agent);
    job_series__free(job);
    subject__unref(subject);
}

static void the_agent_leaves_only_times_inexact(void **state)
{
    (void)state;
    check_variables(true);
    check_metrics(true);
}

static void probes_that_were_off_leave_lower_bounds(void **state)
{
    (void)state;
    check_variables(false);
    check_metrics(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_agent_leaves_only_times_inexact),
        cmocka_unit_test(probes_that_were_off_leave_lower_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
