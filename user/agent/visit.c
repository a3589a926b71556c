#include "agent/visit.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "agent/elf_file.h"
#include "agent/injection.h"

struct agent_settings agent_settings = {.magic = AGENT_SETTINGS_MAGIC};
bool agent_is_in_rank;

union attachment {
    char bytes[CMSG_SPACE(SEGMENT_FILES * sizeof(int))];
    struct cmsghdr header;
};

static bool is_trusted(int gate)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return !syscall(SYS_getsockopt, gate, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
           (peer.uid == 0 || peer.uid == (uid_t)syscall(SYS_getuid));
}

/* Where Yama rules, a tracer without privilege could not open the process's memory itself. */
static void announce(int gate)
{
    union attachment attachment = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    int memory = elf_file__open("/proc/self/mem");
    struct timespec now;
    struct msghdr message = {.msg_iov = &(struct iovec){&now, sizeof(now)},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = memory < 0 ? 0 : CMSG_SPACE(sizeof(int))};

    memcpy(CMSG_DATA(&attachment.header), &memory, sizeof(memory));
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    syscall(SYS_sendmsg, gate, &message, MSG_NOSIGNAL);
    syscall(SYS_close, memory);
}

/* Returns false once the tracer has hung up. */
static bool take_news(int gate, int *fds)
{
    union attachment attachment = {{0}};
    char news;
    struct msghdr message = {.msg_iov = &(struct iovec){&news, 1},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = fds ? sizeof(attachment) : 0};

    /* A reset only says that the tracer left the announcement unread. */
    if (syscall(SYS_recvmsg, gate, &message, MSG_CMSG_CLOEXEC) <= 0 &&
        (errno != ECONNRESET || syscall(SYS_recvmsg, gate, &message, MSG_CMSG_CLOEXEC) <= 0))
        return false;
    agent_is_in_rank |= news == GATE_IS_RANK;
    if (fds && attachment.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(&attachment.header), attachment.header.cmsg_len - CMSG_LEN(0));
    return true;
}

/* Returns false if the tracer is silent for too long. It sends news while it is busy with others.
 */
static bool await_hang_up(struct pollfd *gate, int *fds)
{
    long ready;

    do {
        struct timespec left = {agent_settings.wait_limit_ms / 1000, 0};

        /* The system call itself counts the time down. */
        while ((ready = syscall(SYS_ppoll, gate, 1, &left, NULL, 0)) < 0 && errno == EINTR)
            continue;
        errno = 0;
    } while (ready > 0 && take_news(gate->fd, fds));
    return ready != 0;
}

/* The tracer answers by hanging up, as it does if it dies. Returns false if it did neither. */
static bool wait_at_gate(int *fds)
{
    struct pollfd gate = {
        (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), POLLIN,
        0};
    bool is_alive = true;

    if (gate.fd < 0)
        return true;
    if (!syscall(SYS_connect, gate.fd, &agent_settings.gate, sizeof(agent_settings.gate)) &&
        is_trusted(gate.fd)) {
        announce(gate.fd);
        is_alive = await_hang_up(&gate, fds);
    }
    syscall(SYS_close, gate.fd);
    return is_alive;
}

void visit__gate(int *fds)
{
    static bool has_given_up;
    int error = errno;

    /* A filter of the program's own may punish the calls that the wait takes. */
    if (!has_given_up && injection__count_seccomp_filters() <= agent_settings.seccomp_filters) {
        has_given_up = !wait_at_gate(fds);
        /* As the holder does when it ends, so that no later program waits in vain. */
        if (has_given_up && injection__sees_holder(&agent_settings))
            syscall(SYS_fchmodat, AT_FDCWD, agent_settings.path, 0444);
    }
    errno = error;
}
