/* One scene of leaking for each way to use the leak list; the argument names it. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "life/life.h"

static MPI_Info info;

static void levels(void)
{
    MPI_Info_create(&info); /* before */
    MPI_Pcontrol(0);
    MPI_Info_create(&info);
    MPI_Pcontrol(1);
    MPI_Pcontrol(2);
    MPI_Info_create(&info); /* after */
    MPI_Pcontrol(1);
}

/* At -O2 this jumps to MPI, and so leaves no frame. */
__attribute__((noinline)) static void make_last(MPI_Info *made)
{
    MPI_Info_create(made); /* tail */
}

static void growth(void)
{
    MPI_Comm old, comm;

    MPI_Comm_dup(MPI_COMM_SELF, &old);
    announce_ready(0);
    await_file("go");
    MPI_Comm_free(&old);
    make_last(&info);
    for (int i = 0; i < 50; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comm); /* growing */
    announce_ready(1);
    await_file("end");
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are the point */
static void pairs(void)
{
    void *kept, *freed;
    FILE *volatile file;

    fclose(fopen("/dev/null", "r"));
    file = fopen("/no/such/file", "r");
    for (int i = 0; i < 3 && (i || !file); i++)
        file = fopen("/dev/null", "r");     /* file */
    if (posix_memalign(&kept, 64, 64) == 0) /* block */
        __asm__ volatile("" : : "r"(kept));
    if (posix_memalign(&freed, 64, 64) == 0) {
        __asm__ volatile("" : : "r"(freed));
        free(freed);
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void flood(void)
{
    void *block;

    for (int i = 0; i < 1050000; i++)
        MPI_Alloc_mem(1, MPI_INFO_NULL, &block); /* flood */
}

static void churn(void)
{
    MPI_Datatype type;

    for (double until = MPI_Wtime() + 0.6; MPI_Wtime() < until;) {
        MPI_Type_contiguous(2, MPI_INT, &type);
        MPI_Type_free(&type);
    }
    MPI_Info_create(&info);
}

/* The array is longer than the type has members, and holds a live handle beyond them. */
static void roomy_contents(void)
{
    int counts[4], integers, addresses, types, combiner;
    MPI_Datatype pair, members[2];
    MPI_Aint unused;

    MPI_Type_contiguous(2, MPI_INT, &pair);
    members[1] = pair;
    MPI_Type_get_envelope(pair, &integers, &addresses, &types, &combiner);
    MPI_Type_get_contents(pair, 4, 1, 2, counts, &unused, members);
    MPI_Type_free(&pair);
}

/* The parent leaks what spawn and connect make; the child frees what accept makes. */
static void dynamic(char *program)
{
    char port[MPI_MAX_PORT_NAME], *arguments[] = {"dynamic", NULL};
    MPI_Comm parent, other;

    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, NULL);
        MPI_Recv(port, sizeof(port), MPI_CHAR, 0, 0, other, MPI_STATUS_IGNORE);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    } else {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Send(port, sizeof(port), MPI_CHAR, 0, 0, parent);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
        MPI_Comm_free(&other);
        MPI_Close_port(port);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"levels", levels}, {"growth", growth}, {"pairs", pairs},
                  {"flood", flood},   {"churn", churn},   {"roomy_contents", roomy_contents}};

    MPI_Init(&argc, &argv);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name))
            scenes[i].play();
    }
    if (!strcmp(argv[1], "dynamic"))
        dynamic(argv[0]);
    return MPI_Finalize();
}
