/* Gives MPI wild handles, pointers and counts, and odd names. A call that crashes is jumped out of.
 */
#include <limits.h>
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define TRY(call)                                                                                  \
    if (!sigsetjmp(landing, 1))                                                                    \
    call

static sigjmp_buf landing;

static void on_crash(int signal)
{
    siglongjmp(landing, signal);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static __attribute__((noinline)) void pass_wild(uintptr_t wild)
{
    static MPI_Request request;
    static MPI_Datatype type;
    static MPI_Comm comm;
    static int number;

    memcpy(&request, &wild, sizeof(MPI_Request));
    memcpy(&type, &wild, sizeof(MPI_Datatype));
    memcpy(&comm, &wild, sizeof(MPI_Comm));
    TRY(MPI_Send(&number, 1, MPI_INT, MPI_PROC_NULL, 0, comm));
    TRY(MPI_Send(&number, 0, type, MPI_PROC_NULL, 0, MPI_COMM_SELF));
    TRY(MPI_Send((void *)wild, INT_MAX, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_SELF));
    TRY(MPI_Send(&number, INT_MIN, MPI_INT, INT_MAX, INT_MIN, MPI_COMM_SELF));
    TRY(MPI_Bcast(&number, 1, MPI_INT, INT_MAX, comm));
    TRY(MPI_Alltoallv(&number, (int *)wild, (int *)wild, MPI_INT, NULL, NULL, NULL, type, comm));
    TRY(MPI_Test(&request, &number, (MPI_Status *)wild));
    TRY(MPI_Testall(INT_MIN, &request, &number, &(MPI_Status){0}));
    TRY(MPI_Startall(INT_MAX, (MPI_Request *)wild));
    TRY(MPI_Testall(INT_MAX, &request, (int *)wild, NULL));
    TRY(MPI_Type_free((MPI_Datatype *)wild));
    TRY(MPI_Comm_free(&comm));
    TRY(MPI_Pcontrol(1, (char *)wild));
    TRY(MPI_Pcontrol(-1, (char *)wild));
}

/* Legal, and 2^93 bytes if they were sent. */
static void pass_huge(void)
{
    MPI_Datatype large, huge;
    MPI_Request request;

    MPI_Type_contiguous(INT_MAX, MPI_CHAR, &large);
    MPI_Type_contiguous(INT_MAX, large, &huge);
    MPI_Type_commit(&huge);
    MPI_Isend(&request, INT_MAX, huge, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(&request, INT_MAX, huge, 0, MPI_COMM_SELF);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void use_name(const char *name)
{
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_name(comm, name);
    MPI_Pcontrol(1, name);
    MPI_Barrier(comm);
    MPI_Pcontrol(-1, name);
}

int main(int argc, char **argv)
{
    static const uintptr_t wild[] = {8, 0x7fffffff, 0x8400ffff, 0xdead0000beef, UINTPTR_MAX};
    static char long_name[1 << 16];

    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    signal(SIGSEGV, on_crash);
    signal(SIGBUS, on_crash);
    use_name("</script>&\"',=1+1 %s%n\\");
    use_name("\033[2J\r\n\t\001\xff\xc0");
    use_name("");
    use_name(memset(long_name, 0xe2, sizeof(long_name) - 1));
    pass_huge();
    for (size_t i = 0; i < sizeof(wild) / sizeof(*wild); i++)
        pass_wild(wild[i]);
    fputs("done\n", stdout);
    return MPI_Finalize();
}
