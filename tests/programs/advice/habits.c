/* Two ranks with the bad habit that the argument names, or with its cure. */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEPS 10
#define STEP_US 50000
#define EVEN_STEP_US 250000 /* so long that the delays of a busy machine are no imbalance */
#define MESSAGES 4000
#define FLOOD (100 * MESSAGES)
#define HANDLES_PER_STEP 50

static int rank, value, result, values[MESSAGES];
static bool bad;

/* Sleep stands for work where it can, since it takes as long on a busy machine. */
static void imbalance(void)
{
    int uneven_us = rank == 0 ? STEP_US / 5 : STEP_US;

    usleep(bad ? uneven_us : EVEN_STEP_US);
    MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* load_imbalance */
}

static void turns(void)
{
    static int step;

    usleep(step++ % 2 == rank ? STEP_US / 5 : STEP_US);
    MPI_Barrier(MPI_COMM_WORLD); /* turns */
}

/* Rank 1 has more work in all, though rank 0 is the last to reach the barrier. */
static void halo(void)
{
    usleep(rank == 1 ? 2 * STEP_US : 0);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, MPI_COMM_WORLD, /* halo */
                         MPI_STATUS_IGNORE);
    usleep(rank == 0 ? STEP_US / 2 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Both ranks have the same work either way. */
static void sender(void)
{
    if (rank == 1 && bad)
        usleep(STEP_US);
    if (rank == 1)
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* late_sender */
    if (rank == 0 || !bad)
        usleep(bad ? STEP_US : EVEN_STEP_US);
    if (bad)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* Both ranks have the same work either way. */
static void receiver(void)
{
    if (rank == 1 && bad)
        usleep(STEP_US);
    if (rank == 0)
        MPI_Ssend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); /* late_receiver */
    else
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0 || !bad)
        usleep(bad ? STEP_US : EVEN_STEP_US);
    if (bad)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void flood(void)
{
    int length = bad ? 1 : MESSAGES;

    for (int sent = 0; sent < FLOOD; sent += length) {
        int i = sent % MESSAGES;

        if (rank == 0)
            MPI_Send(&values[i], length, MPI_INT, 1, 0, MPI_COMM_WORLD); /* small_messages */
        else
            MPI_Recv(&values[i], length, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    usleep(STEP_US / 10);
}

static void small_io(void)
{
    int length = bad ? 1 : MESSAGES;
    MPI_File file;

    MPI_File_open(MPI_COMM_SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                  MPI_INFO_NULL, &file);
    for (int i = 0; i < MESSAGES; i += length)
        MPI_File_write(file, &values[i], length, MPI_INT, MPI_STATUS_IGNORE); /* small_io */
    MPI_File_close(&file);
}

static void polling(void)
{
    MPI_Request request;
    int done = 0;

    if (rank == 1) {
        usleep(STEP_US);
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    while (!done) {
        if (!bad)
            usleep(STEP_US / 10);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* busy_polling */
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The ranks share a core either way, but in the good form they mostly sleep. */
static void cores(void)
{
    clock_t end = clock() + (bad ? STEP_US : STEP_US / 50);

    while (clock() < end)
        ;
    if (!bad)
        usleep(EVEN_STEP_US);
}

static void handles(void)
{
    for (int i = 0; i < HANDLES_PER_STEP; i++) {
        MPI_Datatype type;

        MPI_Type_contiguous(i + 2, MPI_INT, &type); /* growing_handles */
        if (!bad)
            MPI_Type_free(&type);
    }
    usleep(STEP_US);
}

/* Rank 1 takes in messages at each barrier, but in the bad form receives them only at the end. */
static void queue(void)
{
    static int step, unreceived;

    for (int i = 0; rank == 0 && i < HANDLES_PER_STEP; i++)
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    unreceived += rank == 1 ? HANDLES_PER_STEP : 0;
    if (bad)
        usleep(2 * STEP_US);
    if (!bad || ++step == STEPS)
        for (; unreceived > 0; unreceived--)
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, /* growing_queue */
                     MPI_STATUS_IGNORE);
    if (!bad)
        usleep(2 * STEP_US);
}

static const struct {
    const char *name;
    void (*step)(void);
} habits[] = {
    {"load_imbalance", imbalance},
    {"turns", turns},
    {"late_sender", sender},
    {"small_messages", flood},
    {"busy_polling", polling},
    {"shared_cores", cores},
    {"growing_handles", handles},
    {"growing_queue", queue},
    {"small_io", small_io},
    {"late_receiver", receiver},
    {"halo", halo},
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bad = argc == 3 && strcmp(argv[2], "bad") == 0;
    for (size_t i = 0; argc == 3 && i < sizeof(habits) / sizeof(*habits); i++)
        for (int step = 0; step < STEPS && strcmp(argv[1], habits[i].name) == 0; step++)
            habits[i].step();
    return MPI_Finalize();
}
