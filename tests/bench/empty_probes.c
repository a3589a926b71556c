/*
 * The floor for a tracer of this kind: a BPF program that does nothing, on the entry and exits of
 * the functions named, in one process. Prints a line when attached, and leaves when stdin ends.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/lifecycle/tracee.h"
#include "capture/links/links.h"

static int load_empty_program(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);

    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "empty", "Dual MIT/GPL", return_zero, 2, &options);
}

int main(int argc, char **argv)
{
    pid_t pid = argc > 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    struct space *space = space__new(pid);
    struct module *library = space__refresh(space) ? NULL : tracee__find_library(space);
    GArray *probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    int program = load_empty_program();

    for (int i = 2; i < argc && library; i++)
        probes__append_call(probes, library, module__find_symbol(library, argv[i]),
                            (union probe_cookie){0});
    if (!library || !links__start(&(u64){0}, NULL) ||
        links__attach(program, module__fd(library), probes, pid) < 0) {
        fputs("usage, as root: empty_probes PID-OF-A-RANK FUNCTION...\n", stderr);
        return 1;
    }
    puts("attached");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
