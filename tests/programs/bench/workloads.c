/*
 * Tight loops of MPI calls.
 *
 *   workloads NAME ROUNDS   runs that many rounds, as a whole job
 *   workloads               reads "NAME SECONDS" lines, and answers each with the median and the
 *                           mean nanoseconds per call; ranks that a workload does not need sleep
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS_PER_BATCH 500
#define MAX_BATCHES 1000000
#define COMMUNICATORS 2000

static int rank, size;
static double data, answer;
static MPI_Request pending;
static MPI_Comm communicators[COMMUNICATORS];

static void null_call(void)
{
    MPI_Send(&data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void send_to_self(void)
{
    MPI_Status status;

    MPI_Send(&data, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
    MPI_Recv(&answer, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &status);
}

static void varying_sizes(void)
{
    static char out[64], in[64];
    static unsigned turn;
    int bytes = (int)(1 + turn++ * 7 % 61);

    MPI_Send(out, bytes, MPI_CHAR, rank, 0, MPI_COMM_WORLD);
    MPI_Recv(in, bytes, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange_on(MPI_Comm comm, int peer)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(&answer, 1, MPI_DOUBLE, peer, 0, comm, &requests[0]);
    MPI_Isend(&data, 1, MPI_DOUBLE, peer, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void waitall(void)
{
    exchange_on(MPI_COMM_WORLD, rank);
}

static void on_communicators(int count)
{
    static int next, made;

    while (made < count)
        MPI_Comm_dup(MPI_COMM_SELF, &communicators[made++]);
    exchange_on(communicators[next++ % count], 0);
}

static void one_communicator(void)
{
    on_communicators(1);
}

static void many_communicators(void)
{
    on_communicators(COMMUNICATORS);
}

static void test(void)
{
    MPI_Status status;
    int done;

    MPI_Test(&pending, &done, &status);
}

static void collectives(void)
{
    MPI_Allreduce(&data, &answer, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    MPI_Bcast(&data, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_SELF);
}

/* A polling loop with a little work between the polls. */
static void polling(void)
{
    static volatile double work = 1;

    for (int i = 0; i < 20; i++)
        work = work * 0.5 + 1;
    test();
}

static void ping_pong(void)
{
    if (rank == 0)
        MPI_Send(&data, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&answer, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(&data, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static const struct workload {
    const char *name;
    void (*round)(void);
    int calls, ranks;
} workloads[] = {
    {"null", null_call, 1, 1},
    {"self", send_to_self, 2, 1},
    {"sizes", varying_sizes, 2, 1},
    {"waitall", waitall, 3, 1},
    {"one_communicator", one_communicator, 3, 1},
    {"many_communicators", many_communicators, 3, 1},
    {"test", test, 1, 1},
    {"collectives", collectives, 3, 1},
    {"polling", polling, 1, 1},
    {"ping_pong", ping_pong, 2, 2},
};

static int find_workload(const char *name)
{
    for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++) {
        if (!strcmp(workloads[i].name, name))
            return (int)i;
    }
    return MPI_Abort(MPI_COMM_WORLD, 2);
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Rank 0 tells rank 1, if the workload has it, whether there is another batch. */
static void run_window(const struct workload *workload, double seconds)
{
    static double batch_ns[MAX_BATCHES];
    double began = MPI_Wtime(), calls = ROUNDS_PER_BATCH * workload->calls;
    int batches = 0, more = 1;

    while (more) {
        double batch_began = MPI_Wtime();

        for (int i = 0; i < ROUNDS_PER_BATCH; i++)
            workload->round();
        batch_ns[batches++] = (MPI_Wtime() - batch_began) * 1e9 / calls;
        more = MPI_Wtime() < began + seconds && batches < MAX_BATCHES;
        if (workload->ranks == 2 && rank == 0)
            MPI_Send(&more, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
        else if (workload->ranks == 2)
            MPI_Recv(&more, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }

    double mean_ns = (MPI_Wtime() - began) * 1e9 / calls / batches;

    qsort(batch_ns, batches, sizeof(*batch_ns), compare);
    if (rank == 0)
        printf("%f %f\n", batch_ns[batches / 2], mean_ns);
}

static void lead(void)
{
    char name[32];
    double seconds;
    int chosen = -1;

    setlinebuf(stdout);
    printf("%d\n", getpid());
    while (scanf("%31s %lf", name, &seconds) == 2) {
        chosen = find_workload(name);
        if (workloads[chosen].ranks == 2)
            MPI_Send(&chosen, 1, MPI_INT, 1, 3, MPI_COMM_WORLD);
        run_window(&workloads[chosen], seconds);
    }
    chosen = -1;
    for (int other = 1; other < size; other++)
        MPI_Send(&chosen, 1, MPI_INT, other, 3, MPI_COMM_WORLD);
}

static void follow(void)
{
    for (int chosen = 0, arrived; chosen >= 0;) {
        usleep(size == 2 ? 20000 : 1000000);
        MPI_Iprobe(0, 3, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        if (!arrived)
            continue;
        MPI_Recv(&chosen, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (chosen >= 0)
            run_window(&workloads[chosen], 0);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Irecv(&answer, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD, &pending);
    if (argc == 3) {
        const struct workload *workload = &workloads[find_workload(argv[1])];
        double began = MPI_Wtime();

        for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
            workload->round();
        if (rank == 0)
            printf("%f\n", MPI_Wtime() - began);
    } else if (rank == 0) {
        lead();
    } else {
        follow();
    }
    MPI_Send(&data, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
