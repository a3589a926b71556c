/* Runs under a seccomp filter that kills for the kernel's own uprobe calls, and forks inside MPI.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* No architecture has an ordinary system call between these. */
enum {
    FIRST_FORBIDDEN = 335,
    LAST_FORBIDDEN = 402
};

static pid_t child;

static int confine(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_FORBIDDEN, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_FORBIDDEN, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void fork_here(MPI_Comm *comm, int *error, ...) /* NOLINT(readability-non-const-parameter) */
{
    (void)comm, (void)error;
    child = fork();
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int status = 0;

    MPI_Init(&argc, &argv);
    if (confine())
        return 1;
    for (int round = 0; round < 10; round++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_create_errhandler(fork_here, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    if (!child)
        _exit(7);
    waitpid(child, &status, 0);
    printf("child %d\n", WEXITSTATUS(status));
    return MPI_Finalize();
}
