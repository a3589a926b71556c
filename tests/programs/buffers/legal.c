/* What looks like a fault, and is none. */
#include "buffers/cases.h"

static double data[MAX_DOUBLES], result[4];
static MPI_Request requests[2];

CASE(two_sends_from_one_buffer)
{
    for (int i = 0; i < 2; i++)
        MPI_Isend(data, MAX_DOUBLES, MPI_DOUBLE, peer, 0, WORLD, &requests[i]);
    for (int i = 0; i < MAX_DOUBLES; i++)
        LOAD(data[i]);
    MPI_Allreduce(data, result, 4, MPI_DOUBLE, MPI_SUM, WORLD);
    drain();
    drain();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* The library and the kernel fill it during calls that have no probes. */
CASE(progress_elsewhere)
{
    int flag = 0;

    MPI_Irecv(data, MAX_DOUBLES, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    MPI_Isend(spare, MAX_DOUBLES, MPI_DOUBLE, peer, 0, WORLD, &requests[1]);
    for (int i = 0; i < 200; i++)
        MPI_Iprobe(peer, 5, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    while (!flag)
        MPI_Request_get_status(requests[0], &flag, MPI_STATUS_IGNORE);
    LOAD(data[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)inout)[i] += ((double *)in)[i];
}

CASE(user_defined_operation)
{
    MPI_Op op;

    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(data, result, 4, MPI_DOUBLE, op, WORLD, &requests[0]);
    for (int i = 0; i < 20; i++)
        MPI_Barrier(WORLD);
    WAIT(requests[0]);
    MPI_Op_free(&op);
}

CASE(nothing_to_transfer)
{
    MPI_Irecv(data, 4, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(data, 0, MPI_DOUBLE, peer, 0, WORLD, &requests[1]);
    STORE(data[0]);
    feed(0);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static __attribute__((noinline)) MPI_Request send_word(const double *word)
{
    MPI_Request request;

    MPI_Isend(word, 1, MPI_DOUBLE, peer, 0, WORLD, &request);
    return request;
}

static __attribute__((noinline)) void finish(MPI_Request request)
{
    WAIT(request);
}

/* Both sends get the same request, and neither keeps its variable. */
CASE(copied_requests)
{
    MPI_Request first = send_word(&data[0]), second = send_word(&data[1]);

    drain();
    drain();
    finish(second);
    STORE(data[1]);
    finish(first);
    STORE(data[0]);
}

CASE(freed_request)
{
    MPI_Isend(data, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    drain();
    MPI_Barrier(WORLD);
    STORE(data[0]);
}

/* The C library reads whole vectors, past the end of a string. */
CASE(string_beside_a_receive)
{
    static _Alignas(64) struct {
        char name[8];
        double value;
    } record = {"short", 0};
    const char *volatile name = record.name;

    MPI_Irecv(&record.value, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    REQUIRE(strlen(name) == 5 && strchr(name, 'z') == NULL && strcmp(name, "shorter") < 0);
    feed(1);
    WAIT(requests[0]);
}

CASE(many_at_once)
{
    static MPI_Request many[600];

    for (int i = 0; i < 300; i++) {
        MPI_Irecv(&data[2 * i], 1, MPI_DOUBLE, peer, i, WORLD, &many[2 * i]);
        MPI_Isend(&data[2 * i + 1], 1, MPI_DOUBLE, peer, i, WORLD, &many[2 * i + 1]);
    }
    MPI_Waitall(600, many, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 100000; i++)
        STORE(data[i % 600]);
}

CASE(failed_receive)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Irecv(data, 1, MPI_DOUBLE, 99, 0, WORLD, &requests[0]) != MPI_SUCCESS);
    STORE(data[0]);
    MPI_Irecv(data, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    feed(2);
    REQUIRE(WAIT(requests[0]) != MPI_SUCCESS);
    STORE(data[0]);
}

int main(int argc, char **argv)
{
    static void (*const cases[])(void) = {
        two_sends_from_one_buffer,
        progress_elsewhere,
        user_defined_operation,
        nothing_to_transfer,
        copied_requests,
        freed_request,
        string_beside_a_receive,
        many_at_once,
        failed_receive,
        NULL,
    };

    return run_cases(argc, argv, cases);
}
