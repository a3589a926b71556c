/* Spawns a short job, or leaks a group and then dies in MPI_Finalize, as the argument says. */
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int crash(MPI_Comm comm, int keyval, void *attribute, void *extra)
{
    (void)comm, (void)keyval, (void)attribute, (void)extra;
    return raise(SIGKILL);
}

static void spawn(char *program)
{
    MPI_Comm children;
    int pid;

    MPI_Comm_spawn(program, (char *[]){"child", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                   &children, MPI_ERRCODES_IGNORE);
    MPI_Recv(&pid, 1, MPI_INT, 0, 0, children, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&children);
    /* The spawned job must be the first to end. */
    while (kill(pid, 0) == 0)
        usleep(10000);
}

int main(int argc, char **argv)
{
    const char *role = argv[1];
    int pid = getpid(), keyval;
    MPI_Group group;
    MPI_Comm parent;

    MPI_Init(&argc, &argv);
    if (!strcmp(role, "parent"))
        spawn(argv[0]);
    if (!strcmp(role, "child")) {
        MPI_Comm_get_parent(&parent);
        MPI_Send(&pid, 1, MPI_INT, 0, 0, parent);
        MPI_Comm_disconnect(&parent);
    }
    if (!strcmp(role, "crash")) {
        MPI_Comm_group(MPI_COMM_WORLD, &group);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, crash, &keyval, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
        MPI_Comm_free_keyval(&keyval);
    }
    return MPI_Finalize();
}
