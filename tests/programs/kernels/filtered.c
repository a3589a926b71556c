/*
 * Installs a seccomp filter that kills for the system call of a return probe: at the "start",
 * "between" two calls or "within" one, or "never". Prints how many return probes a callback finds
 * on its stack, after the first calls and after the last. With a second argument it waits for "go".
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "life/life.h"

#define SYSCALL_URETPROBE 335

static const char *when;
static const unsigned long *stack_top;
static int return_probes;

static void filter_if(const char *moment)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (!strcmp(when, moment) &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
        abort();
}

/* The address that stands in for a return address, or 0. */
static unsigned long find_trampoline(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long address = 0;

    for (char line[512]; fgets(line, sizeof(line), maps);) {
        if (strstr(line, "[uprobes]"))
            address = strtoul(line, NULL, 16);
    }
    fclose(maps);
    return address;
}

/* The first call's operand is 0, and the second's is 1. */
static void look_at_stack(void *is_last, void *unused, int *count, MPI_Datatype *type)
{
    (void)unused, (void)count, (void)type;
    if (*(int *)is_last)
        filter_if("within");

    unsigned long trampoline = find_trampoline();

    return_probes = 0;
    for (const unsigned long *word = __builtin_frame_address(0); word < stack_top; word++)
        return_probes += trampoline && *word == trampoline;
}

static void make_calls(MPI_Op op, int is_last)
{
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_SELF);
    MPI_Reduce_local(&is_last, &(int){0}, 1, MPI_INT, op);
    printf("%d\n", return_probes);
}

int main(int argc, char **argv)
{
    MPI_Op op;

    when = argv[1];
    stack_top = __builtin_frame_address(0);
    filter_if("start");
    MPI_Init(NULL, NULL);
    MPI_Op_create(look_at_stack, 1, &op);
    if (argc > 2) {
        announce_ready(0);
        await_file("go");
    }
    make_calls(op, 0);
    filter_if("between");
    make_calls(op, 1);
    usleep(300000); /* long enough to be found without a probe */
    return MPI_Finalize();
}
