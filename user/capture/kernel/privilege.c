#include "capture/kernel/privilege.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/kernel/perf_events.h"
#include "capture/links/links.h"

bool privilege__check(GError **error)
{
    static const struct {
        int number;
        const char *name;
    } needed[] = {
        {CAP_BPF, "CAP_BPF"},
        {CAP_PERFMON, "CAP_PERFMON"},
        {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
        {CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE"},
        {CAP_KILL, "CAP_KILL"},
    };
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    g_autoptr(GString) missing = g_string_new(NULL);

    syscall(SYS_capget, &header, held);
    /* These were split off from it, and an old kernel does not know them. */
    if (held[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN))
        held[CAP_TO_INDEX(CAP_BPF)].effective |=
            CAP_TO_MASK(CAP_BPF) | CAP_TO_MASK(CAP_PERFMON) | CAP_TO_MASK(CAP_CHECKPOINT_RESTORE);
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!(held[needed[i].number / 32].effective >> needed[i].number % 32 & 1))
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", needed[i].name);
    }
    return !missing->len ||
           fail(error, "tracing needs privilege, and this process lacks %s; run it with sudo",
                missing->str);
}

static bool may_open_perf_events(void)
{
    int fd = perf_events__open(
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, 0, -1);

    return fd >= 0 && !close(fd);
}

/*
 * Debian's kernels from perf_event_paranoid 3, and Ubuntu's from 3 or 4, refuse every perf event
 * without it, whatever else a process has.
 */
void privilege__give_up_admin(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct *word = &held[CAP_TO_INDEX(CAP_SYS_ADMIN)];
    const u32 bit = CAP_TO_MASK(CAP_SYS_ADMIN);

    /* Unconfined, root could get it back by an exec. */
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 || syscall(SYS_capget, &header, held) ||
        !(word->effective & bit) || links__need_a_mount())
        return;
    word->effective &= ~bit;
    syscall(SYS_capset, &header, held);
    if (privilege__check(NULL) && may_open_perf_events()) {
        word->permitted &= ~bit;
        word->inheritable &= ~bit;
    } else {
        word->effective |= bit;
    }
    syscall(SYS_capset, &header, held);
}

bool privilege__raise_limits(GError **error)
{
    static const struct {
        int resource;
        rlim_t least, unit;
        const char *name, *option;
    } limits[] = {
        {RLIMIT_NOFILE, 256, 1, "open files", "-n"},
        {RLIMIT_AS, 262144, 1024, "KiB of address space", "-v"},
        {RLIMIT_DATA, 131072, 1024, "KiB of data", "-d"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct rlimit limit = {0};

        getrlimit(limits[i].resource, &limit);
        limit.rlim_cur = limit.rlim_max;
        setrlimit(limits[i].resource, &limit);
        if (limit.rlim_max / limits[i].unit < limits[i].least)
            return fail(
                error, "tracing needs %lu %s, and the hard limit is %lu; raise it with ulimit %s",
                limits[i].least, limits[i].name, limit.rlim_max / limits[i].unit, limits[i].option);
    }
    return true;
}
