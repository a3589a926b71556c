#include "doctor/checks.h"

#define YAMA_NO_ATTACH "3"

char *checks__read_setting(const char *path)
{
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

/* The first namespace maps every id to itself. A kernel without namespaces has no such file. */
static void check_user_namespace(struct checkup *checkup)
{
    g_autofree char *map = checks__read_setting("/proc/self/uid_map");

    if (!map || g_regex_match_simple("^0 +0 +4294967295$", map, 0, 0))
        checkup__add(checkup, "user namespace", VERDICT_OK, NULL, "the node's own");
    else
        checkup__add(checkup, "user namespace", VERDICT_LIMITED,
                     "run mpitrace on the host; it sees into containers",
                     "a container's, whose root has no right to load BPF programs");
}

static void check_lockdown(struct checkup *checkup)
{
    g_autofree char *modes = checks__read_setting("/sys/kernel/security/lockdown");

    if (!modes && g_file_test("/sys/kernel/security/lsm", G_FILE_TEST_EXISTS))
        checkup__add(checkup, "lockdown", VERDICT_OK, NULL, "not in this kernel");
    else if (!modes)
        checkup__add(checkup, "lockdown", VERDICT_UNKNOWN, NULL,
                     "/sys/kernel/security is not mounted");
    else if (strstr(modes, "[confidentiality]"))
        checkup__add(checkup, "lockdown", VERDICT_LIMITED, "boot with lockdown=integrity",
                     "confidentiality, which keeps BPF from reading the kernel's memory");
    else
        checkup__add(checkup, "lockdown", VERDICT_OK, NULL, "%s",
                     strstr(modes, "[integrity]") ? "integrity, which allows tracing" : "off");
}

static void check_ptrace_scope(struct checkup *checkup)
{
    g_autofree char *scope = checks__read_setting("/proc/sys/kernel/yama/ptrace_scope");

    if (g_strcmp0(scope, YAMA_NO_ATTACH) != 0)
        checkup__add(checkup, "process memory", VERDICT_OK, NULL,
                     "no ptrace setting keeps root out");
    else
        checkup__add(checkup, "process memory", VERDICT_LIMITED,
                     "set it to 2 or less in /etc/sysctl.d, and reboot",
                     "kernel.yama.ptrace_scope is 3, so not even root may read it");
}

/* The kernel's interpreter cannot run a helper's callback. */
static void check_compiler(struct checkup *checkup)
{
    g_autofree char *enabled = checks__read_setting("/proc/sys/net/core/bpf_jit_enable");

    if (!enabled)
        checkup__add(checkup, "BPF JIT", VERDICT_UNKNOWN, NULL,
                     "net.core.bpf_jit_enable is not visible here");
    else if (g_str_equal(enabled, "0"))
        checkup__add(checkup, "BPF JIT", VERDICT_LIMITED, "sysctl net.core.bpf_jit_enable=1",
                     "off, so there are no probes");
    else
        checkup__add(checkup, "BPF JIT", VERDICT_OK, NULL, "on");
}

void checks__policy(struct checkup *checkup)
{
    check_user_namespace(checkup);
    check_lockdown(checkup);
    check_ptrace_scope(checkup);
    check_compiler(checkup);
}
