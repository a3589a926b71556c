/* Programs that mind what the agent does. The argument chooses one, which prints what it found. */
#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <dlfcn.h>

/* As the runtimes of Go and others do. */
static int find_page_size_behind(char **environment)
{
    while (*environment)
        environment++;
    for (const Elf64_auxv_t *entry = (void *)(environment + 1); entry->a_type; entry++)
        if (entry->a_type == AT_PAGESZ)
            return entry->a_un.a_val == getauxval(AT_PAGESZ);
    return 0;
}

static int load_mpi_without_sockets(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    int status = -1;

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        return 0;
    if (!fork())
        _exit(!dlopen("libmpi.so.40", RTLD_NOW));
    wait(&status);
    return status == 0;
}

int main(int argc, char **argv)
{
    int is_well = strcmp(argv[1], "auxv") ? load_mpi_without_sockets()
                                          : find_page_size_behind(argv + argc + 1);

    puts(is_well ? "well" : "harmed");
    return 0;
}
