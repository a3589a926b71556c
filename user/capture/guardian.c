#include "capture/guardian.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

/* A BPF program that was already running when the tracer died ends well within this. */
#define LAST_STOP_DELAY_US 50000
#define PATROL_MS 1000

static void continue_process(int stopped_map, const struct stop *stop)
{
    /* The signal first: if the tracer dies between the two, the entry is still there. */
    kill((pid_t)stop->pid, SIGCONT);
    bpf_map_delete_elem(stopped_map, stop);
}

static void continue_all(int stopped_map)
{
    struct stop stop;

    while (!bpf_map_get_next_key(stopped_map, NULL, &stop))
        continue_process(stopped_map, &stop);
}

/* The tracer is alive, but may itself be stopped or blocked. */
static void continue_overdue(const struct kernel *kernel, int stopped_map)
{
    struct stop stop, *previous = NULL;

    for (; !bpf_map_get_next_key(stopped_map, previous, &stop); previous = &stop) {
        if (clock__now_ns() > stop.since_ns + HOLD_LIMIT_NS - PATROL_MS * MILLISECOND_NS) {
            kernel->state->unresponsive = true;
            continue_all(stopped_map);
            return;
        }
    }
}

static G_GNUC_NORETURN void stand_guard(const struct kernel *kernel, int alarm_fd)
{
    int stopped_map = kernel__map(kernel, "stopped");
    sigset_t all;

    /* Another session and name, so that what kills the tracer does not kill this too. */
    prctl(PR_SET_NAME, "job-guardian");
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(alarm_fd, 0);
    dup2(stopped_map, 1);
    closefrom(2);
    while (poll(&(struct pollfd){.fd = 0}, 1, PATROL_MS) <= 0)
        continue_overdue(kernel, 1);
    kernel->state->gone = true;
    continue_all(1);
    g_usleep(LAST_STOP_DELAY_US);
    continue_all(1);
    _exit(0);
}

int guardian__start(const struct kernel *kernel, GError **error)
{
    int alarm_pipe[2], status = -1;
    pid_t child;

    if (pipe2(alarm_pipe, O_CLOEXEC)) {
        fail(error, "cannot start the guardian process: %s", g_strerror(errno));
        return -1;
    }
    child = fork();
    if (child == 0) {
        pid_t guardian = setsid() < 0 ? -1 : fork();

        if (guardian == 0)
            stand_guard(kernel, alarm_pipe[0]);
        _exit(guardian < 0);
    }
    close(alarm_pipe[0]);
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return alarm_pipe[1];
    close(alarm_pipe[1]);
    fail(error, "cannot start the guardian process; is the limit on processes reached?");
    return -1;
}

bool guardian__is_stopped(const struct kernel *kernel, const struct stop *stop)
{
    u8 unused;

    return !bpf_map_lookup_elem(kernel__map(kernel, "stopped"), stop, &unused);
}

void guardian__continue(const struct kernel *kernel, const struct stop *stop)
{
    continue_process(kernel__map(kernel, "stopped"), stop);
}

void guardian__continue_all(const struct kernel *kernel)
{
    continue_all(kernel__map(kernel, "stopped"));
}
