#include "capture/state/usage.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/saturating.h"
#include "os/procfs.h"

#define IO_TEXT_BYTES 512

/* Fields of /proc/PID/stat, counted from the state, which follows the name. */
enum {
    MINOR_FAULTS = 7,
    CHILDREN_MINOR_FAULTS = 8,
    MAJOR_FAULTS = 9,
    USER_TICKS = 11,
    SYSTEM_TICKS = 12
};

/* NULL if it cannot be read. */
static char **read_stat(pid_t pid)
{
    g_autofree char *stat = procfs__read(pid, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);

    return g_strv_length(fields) > SYSTEM_TICKS ? g_steal_pointer(&fields) : NULL;
}

void usage__of_running(pid_t pid, const struct exit_usage *gone, struct resources *resources)
{
    g_autofree char *status = procfs__read(pid, "status");
    g_autofree char *io = procfs__read(pid, "io");
    g_auto(GStrv) fields = read_stat(pid);
    g_autoptr(GArray) threads = procfs__threads(pid);
    u64 tick_ns = SECOND_NS / sysconf(_SC_CLK_TCK);

    if (!io || !*procfs__field(status, "VmHWM") || !fields)
        return;
    resources->known = true;
    resources->user_ns = g_ascii_strtoull(fields[USER_TICKS], NULL, 10) * tick_ns;
    resources->system_ns = g_ascii_strtoull(fields[SYSTEM_TICKS], NULL, 10) * tick_ns;
    resources->minor_faults = g_ascii_strtoull(fields[MINOR_FAULTS], NULL, 10);
    resources->major_faults = g_ascii_strtoull(fields[MAJOR_FAULTS], NULL, 10);
    resources->peak_memory_bytes = procfs__number(status, "VmHWM") * 1024;
    resources->read_bytes = procfs__number(io, "rchar");
    resources->written_bytes = procfs__number(io, "wchar");
    resources->peak_threads = threads->len;
    /* Unlike the rest, /proc has these only for each living thread. */
    resources->voluntary_switches = gone->voluntary_switches;
    resources->involuntary_switches = gone->involuntary_switches;
    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);
        g_autofree char *thread = tid == pid ? g_strdup(status) : procfs__read(tid, "status");

        resources->voluntary_switches += procfs__number(thread, "voluntary_ctxt_switches");
        resources->involuntary_switches += procfs__number(thread, "nonvoluntary_ctxt_switches");
    }
}

void usage__of_exited(const struct exit_usage *usage, struct resources *resources)
{
    u64 ticks_ns = usage->user_ticks_ns + usage->system_ticks_ns;

    if (!usage->earlier_threads_added)
        return;
    resources->known = true;
    /* As the kernel does: the exact run time, split in the proportion of the ticks. */
    resources->system_ns =
        ticks_ns ? (u64)((double)usage->runtime_ns * usage->system_ticks_ns / ticks_ns) : 0;
    resources->user_ns = less(usage->runtime_ns, resources->system_ns);
    resources->peak_memory_bytes = usage->peak_pages * sysconf(_SC_PAGESIZE);
    resources->minor_faults = usage->minor_faults;
    resources->major_faults = usage->major_faults;
    resources->voluntary_switches = usage->voluntary_switches;
    resources->involuntary_switches = usage->involuntary_switches;
    resources->read_bytes = usage->read_bytes;
    resources->written_bytes = usage->written_bytes;
    resources->peak_threads = 1;
}

struct scheduling usage__scheduling(pid_t pid, const struct exit_usage *gone)
{
    struct scheduling sum = {.running_ns = gone->running_ns, .runnable_ns = gone->runnable_ns};
    g_autoptr(GArray) threads = pid ? procfs__threads(pid) : NULL;

    for (guint i = 0; threads && i < threads->len; i++) {
        struct schedstat thread = {0};

        procfs__schedstat(pid, g_array_index(threads, pid_t, i), &thread);
        sum.running_ns += thread.running_ns;
        sum.runnable_ns += thread.runnable_ns;
    }
    /* A kernel that does not keep these has no such file, or one of zeros. */
    sum.known = sum.running_ns > 0;
    return sum;
}

struct scheduling usage__scheduling_since(struct scheduling before, struct scheduling now)
{
    if (!before.known || !now.known)
        return (struct scheduling){0};
    /* A thread that exits during a reading can be in it twice. */
    now.running_ns -= MIN(before.running_ns, now.running_ns);
    now.runnable_ns -= MIN(before.runnable_ns, now.runnable_ns);
    return now;
}

const char *usage__cpu_list(pid_t pid)
{
    g_autofree char *status = procfs__read(pid, "status");
    const char *field = procfs__field(status, "Cpus_allowed_list");
    g_autofree char *list = g_strndup(field, strcspn(field, "\n"));

    return *list ? g_intern_string(list) : NULL;
}

FILE *usage__open_io(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/io", pid);

    return fopen(path, "re");
}

bool usage__is_closed(FILE *io)
{
    return io && pread(fileno(io), &(char){0}, 1, 0) < 0 && errno == EACCES;
}

static u64 nanoseconds(struct timeval time)
{
    return time.tv_sec * SECOND_NS + time.tv_usec * 1000;
}

/* In the rusage, the process's figures are mixed with those of the children that it waited for. */
static void read_zombie(pid_t pid, const char *io, const struct rusage *mixed,
                        struct resources *resources)
{
    g_autofree char *status = procfs__read(pid, "status");
    g_auto(GStrv) fields = read_stat(pid);
    clockid_t cpu_clock;

    if (!fields || clock_getcpuclockid(pid, &cpu_clock))
        return;

    bool had_children = g_ascii_strtoull(fields[CHILDREN_MINOR_FAULTS], NULL, 10);
    struct exit_usage own = {
        .earlier_threads_added = true,
        .runtime_ns = clock__read_ns(cpu_clock),
        .minor_faults = g_ascii_strtoull(fields[MINOR_FAULTS], NULL, 10),
        .major_faults = g_ascii_strtoull(fields[MAJOR_FAULTS], NULL, 10),
        .read_bytes = procfs__number(io, "rchar"),
        .written_bytes = procfs__number(io, "wchar"),
    };
    /* Only the first thread is left, so any more time than its own is that of others. */
    bool had_threads = own.runtime_ns > usage__scheduling(pid, &own).running_ns;

    if (had_children) {
        own.user_ticks_ns =
            g_ascii_strtoull(fields[USER_TICKS], NULL, 10); /* only the ratio counts */
        own.system_ticks_ns = g_ascii_strtoull(fields[SYSTEM_TICKS], NULL, 10);
        own.voluntary_switches = procfs__number(status, "voluntary_ctxt_switches");
        own.involuntary_switches = procfs__number(status, "nonvoluntary_ctxt_switches");
    } else {
        own.user_ticks_ns = nanoseconds(mixed->ru_utime);
        own.system_ticks_ns = nanoseconds(mixed->ru_stime);
        own.voluntary_switches = mixed->ru_nvcsw;
        own.involuntary_switches = mixed->ru_nivcsw;
        own.peak_pages = mixed->ru_maxrss * 1024 / sysconf(_SC_PAGESIZE);
    }
    usage__of_exited(&own, resources);
    resources->peak_threads = !had_threads;
    resources->switches_unknown = had_children && had_threads;
}

bool usage__of_child(pid_t pid, FILE *io, struct last_usage *last)
{
    u64 peak_at_exit_bytes = last->resources.peak_memory_bytes;
    char text[IO_TEXT_BYTES] = "";
    siginfo_t end = {0};
    struct rusage mixed;

    /* The C library's waitid has no place for the rusage. */
    if (syscall(SYS_waitid, P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT, &mixed) || !end.si_pid)
        return false;
    last->has_status = true;
    last->wait_status = end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : end.si_status;
    if (io && fread(text, 1, sizeof(text) - 1, io))
        read_zombie(pid, text, &mixed, &last->resources);
    last->resources.peak_memory_bytes = last->resources.peak_memory_bytes ?: peak_at_exit_bytes;
    return true;
}
