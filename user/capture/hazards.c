#include "capture/hazards.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/links.h"

#define SYSCALL_URETPROBE 335 /* on x86-64; no architecture has another call of this number */

/* The error for a link on "/". It is EBADF once the kernel has got as far as looking at that. */
static int try_link(u32 pid)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
    int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, G_N_ELEMENTS(code), &options);
    u64 zero = 0;
    int status = links__create_multi(program, false, "/", &zero, &zero, 1, pid);

    close(program);
    return -status;
}

bool hazards__has_multi_links(void)
{
    return try_link(ALL_PROCESSES) == EBADF;
}

/* The fix that made the filter match every thread also made a negative pid EINVAL. */
bool hazards__filter_sees_threads(void)
{
    return !hazards__has_multi_links() || try_link((u32)-1) == EINVAL;
}

static void leave_with_signal(int number)
{
    _exit(number);
}

static bool install_filter(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){G_N_ELEMENTS(code), code});
}

/* Made from anywhere but the trampoline, the call raises SIGILL, if it exists and is let through.
 */
static bool call_arrives(bool under_new_filter)
{
    pid_t child = fork();
    int status = 0;
    sigset_t none;

    if (child == 0) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGILL, leave_with_signal);
        prctl(PR_SET_DUMPABLE, 0);
        if (!under_new_filter || install_filter())
            syscall(SYSCALL_URETPROBE);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, &status, 0);
    return status == W_EXITCODE(SIGILL, 0);
}

/* A filter of this process's own may hide the call, and then only the kernel's types show it. */
static bool has_return_syscall(void)
{
    if (!prctl(PR_GET_SECCOMP))
        return call_arrives(false);

    struct btf *types = btf__load_vmlinux_btf();
    bool has = types && (btf__find_by_name_kind(types, "__x64_sys_uretprobe", BTF_KIND_FUNC) > 0 ||
                         btf__find_by_name_kind(types, "__do_sys_uretprobe", BTF_KIND_FUNC) > 0);

    btf__free(types);
    return has;
}

bool hazards__seccomp_sees_returns(void)
{
    return !call_arrives(true) && has_return_syscall();
}

bool hazards__own_filter_refuses_returns(void)
{
    return !call_arrives(false) && has_return_syscall();
}
