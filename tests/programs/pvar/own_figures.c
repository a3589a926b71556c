/* A traced program that asks for its own figures. It exits with 1 at the first wrong answer. */
#include <mpi.h>
#include <mpitrace.h>
#include <mpitrace_pvar.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call, expected) check(call, expected, __LINE__)
#define OK(call) CHECK(call, 0)

static mpitrace_pvar_process self;

static void check(long long actual, long long expected, int line)
{
    if (actual == expected)
        return;
    fprintf(stderr, "line %d: %lld, not %lld (%s)\n", line, actual, expected,
            mpitrace_pvar_last_error());
    exit(1);
}

/* These give the status if it is not 0. */
static long long query(const char *name, const char *object)
{
    double value = 0;

    return mpitrace_pvar_query(self, name, object, &value) ?: (long long)value;
}

static long long value_of(mpitrace_pvar_session session, mpitrace_pvar_handle handle)
{
    unsigned long long value = 0;

    return mpitrace_pvar_read(session, handle, &value) ?: (long long)value;
}

static mpitrace_pvar_handle bind_to(mpitrace_pvar_session session, const char *name,
                                    const char *object)
{
    mpitrace_pvar_handle handle;
    int index, count;

    OK(mpitrace_pvar_get_index(self, name, &index));
    OK(mpitrace_pvar_handle_alloc(session, index, object, &handle, &count));
    CHECK(count, 1);
    return handle;
}

static void exchange(int times)
{
    double out[10] = {0}, in[10];
    MPI_Status status;

    while (times--)
        MPI_Sendrecv(out, 10, MPI_DOUBLE, 0, 0, in, 10, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &status);
}

static void check_sums(mpitrace_pvar_session one, mpitrace_pvar_session other)
{
    mpitrace_pvar_handle first = bind_to(one, "mpitrace_calls_count", "MPI_Sendrecv");
    mpitrace_pvar_handle second = bind_to(other, "mpitrace_calls_count", "sendrecv");
    unsigned long long value = 1000;

    exchange(3);
    OK(mpitrace_pvar_start(one, first));
    OK(mpitrace_pvar_start(other, MPITRACE_PVAR_ALL_HANDLES));
    exchange(5);
    OK(mpitrace_pvar_stop(one, first));
    exchange(7);
    CHECK(value_of(one, first), 5);
    OK(mpitrace_pvar_write(one, first, &value));
    OK(mpitrace_pvar_start(one, first));
    OK(mpitrace_pvar_readreset(other, second, &value));
    CHECK(value, 12);
    exchange(2);
    CHECK(value_of(one, first), 1002);
    CHECK(value_of(other, second), 2);
    CHECK(query("mpitrace_calls_count", "MPI_Sendrecv"), 17);
    CHECK(query("mpitrace_calls_bytes_sent", NULL), 17 * 80);
    CHECK(query("mpitrace_calls_bytes_received", "MPI_Sendrecv"), 17 * 80);
    CHECK(query("mpitrace_calls_count", "MPI_Alltoall"), 0);
    CHECK(query("mpitrace_calls_count", "MPI_Comm_rank"), MPITRACE_PVAR_ERR_UNAVAILABLE);
}

static void set_live_datatypes(int wanted)
{
    static MPI_Datatype types[64];
    static int live;

    while (live < wanted)
        MPI_Type_contiguous(2, MPI_INT, &types[live++]);
    while (live > wanted)
        MPI_Type_free(&types[--live]);
}

/* No read falls on a peak or a trough. */
static void check_watermarks(mpitrace_pvar_session one, mpitrace_pvar_session other)
{
    set_live_datatypes(50);
    set_live_datatypes(10);

    mpitrace_pvar_handle most = bind_to(one, "mpitrace_handles_most", "datatype");
    mpitrace_pvar_handle fewest = bind_to(one, "mpitrace_handles_fewest", "datatype");
    mpitrace_pvar_handle later = bind_to(other, "mpitrace_handles_most", "Datatype");

    OK(mpitrace_pvar_start(one, MPITRACE_PVAR_ALL_HANDLES));
    CHECK(value_of(one, most), 10);
    set_live_datatypes(40);
    set_live_datatypes(3);
    set_live_datatypes(12);
    OK(mpitrace_pvar_start(other, later));
    set_live_datatypes(20);
    set_live_datatypes(8);
    CHECK(value_of(one, most), 40);
    CHECK(value_of(one, fewest), 3);
    OK(mpitrace_pvar_reset(one, most));
    CHECK(value_of(one, most), 8);
    CHECK(value_of(other, later), 20);
    CHECK(query("mpitrace_handles_live", "datatype"), 8);
    CHECK(query("mpitrace_handles_most", "datatype"), 50);
    set_live_datatypes(0);
}

static void check_regions_and_requests(mpitrace_pvar_session session)
{
    mpitrace_pvar_handle calls = bind_to(session, "mpitrace_regions_calls", "solve");
    mpitrace_pvar_handle misspelled = bind_to(session, "mpitrace_regions_calls", "slove");
    MPI_Request request;

    OK(mpitrace_pvar_start(session, calls));
    mpitrace_region_begin("solve");
    for (int i = 0; i < 4; i++) {
        mpitrace_region_begin("halo");
        exchange(2);
        mpitrace_region_end();
    }
    mpitrace_region_end();
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
    CHECK(value_of(session, calls), 8);
    CHECK(query("mpitrace_regions_entries", "solve/halo"), 4);
    CHECK(query("mpitrace_regions_entries", "solve/hallo"), MPITRACE_PVAR_ERR_INVALID_OBJECT);
    CHECK(strstr(mpitrace_pvar_last_error(), "did you mean solve/halo?") != NULL, 1);
    CHECK(value_of(session, misspelled), MPITRACE_PVAR_ERR_INVALID_OBJECT);
    OK(mpitrace_pvar_start(session, misspelled));
    CHECK(value_of(session, misspelled), MPITRACE_PVAR_ERR_INVALID_OBJECT);
    CHECK(query("mpitrace_lost_count", "handles"), 0);
    CHECK(query("mpitrace_lost_count", "handels"), MPITRACE_PVAR_ERR_INVALID_OBJECT);
    CHECK(query("mpitrace_requests_pending", NULL), 1);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(query("mpitrace_requests_pending", NULL), 0);
}

static void check_descriptions_and_refusals(mpitrace_pvar_session session)
{
    mpitrace_pvar_handle level = bind_to(session, "mpitrace_memory_resident_bytes", NULL);
    mpitrace_pvar_handle freed = level;
    struct mpitrace_pvar_info info;
    const char *name;
    int index, number;

    OK(mpitrace_pvar_get_index(self, "mpitrace_current_call", &index));
    OK(mpitrace_pvar_get_info(self, index, &info));
    OK(strcmp(info.group, "mpitrace_current"));
    CHECK(info.var_class, MPITRACE_PVAR_CLASS_STATE);
    OK(mpitrace_pvar_enum_get_item(self, index, info.enum_items - 1, &number, &name));
    OK(strcmp(name, "other"));
    OK(mpitrace_pvar_get_num(self, &number));
    CHECK(mpitrace_pvar_get_info(self, number, &info), MPITRACE_PVAR_ERR_INVALID_INDEX);
    CHECK(query("mpitrace_calls_cuont", NULL), MPITRACE_PVAR_ERR_INVALID_NAME);
    CHECK(!strstr(mpitrace_pvar_last_error(), "did you mean mpitrace_calls_count?"), 0);
    CHECK(query("mpitrace_calls_count", "MPI_Sned"), MPITRACE_PVAR_ERR_INVALID_OBJECT);
    CHECK(mpitrace_pvar_stop(session, level), MPITRACE_PVAR_ERR_NO_STARTSTOP);
    CHECK(mpitrace_pvar_write(session, level, &(long long){0}), MPITRACE_PVAR_ERR_NO_WRITE);
    OK(mpitrace_pvar_handle_free(session, &level));
    CHECK(value_of(session, freed), MPITRACE_PVAR_ERR_INVALID_HANDLE);
}

int main(int argc, char **argv)
{
    mpitrace_pvar_session one, other;

    MPI_Init(&argc, &argv);
    OK(mpitrace_pvar_open(0, &self));
    OK(mpitrace_pvar_session_create(self, &one));
    OK(mpitrace_pvar_session_create(self, &other));
    check_sums(one, other);
    check_watermarks(one, other);
    check_regions_and_requests(one);
    check_descriptions_and_refusals(other);
    OK(mpitrace_pvar_session_free(&one));
    CHECK(value_of(one, 1), MPITRACE_PVAR_ERR_INVALID_SESSION);
    OK(mpitrace_pvar_close(&self));
    /* One write, since MPICH leaves stdout unbuffered and the ranks share it. */
    fputs("all answers were right\n", stdout);
    MPI_Finalize();
    return 0;
}
