/*
 * Whoever binds the name starts the tracer. An abstract name goes with its socket, so nothing is
 * left stale; but anyone can bind one, so each end checks the other's user.
 */
#include "run/election.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "os/descriptors.h"

#define ANSWER_WAIT_S 120
#define MAX_ATTEMPTS 500
#define RETRY_US 2000

char *election__name(const struct identity *identity, char **options, size_t option_count)
{
    g_autofree char *pid_namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, MPITRACE_VERSION "\n%s\n%s\n%u\n%s", identity->job_key,
                    pid_namespace ?: "", geteuid(), g_getenv("SUDO_UID") ?: "");
    for (size_t i = 0; i < option_count; i++)
        g_string_append_printf(text, "\n%s", options[i]);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

void election__send(int socket, enum wrapper_request request, pid_t pid)
{
    struct wrapper_message message = {request, pid};
    int fd = request == WRAPPER_JOIN ? STDERR_FILENO : -1;

    /* A failure shows as the lack of an answer. */
    descriptors__send(socket, &(struct iovec){&message, sizeof(message)}, 1, &fd, 1, MSG_DONTWAIT);
}

int election__await_answer(int socket)
{
    ssize_t received;
    u8 answer;

    /* A reset only says that the tracer left a message unread; its answer may follow. */
    do
        received = recv(socket, &answer, 1, 0);
    while (received < 0 && (errno == EINTR || errno == ECONNRESET));
    return received == 1 ? answer : -1;
}

struct address {
    struct sockaddr_un name;
    socklen_t length;
};

static struct address address_of(const char *name)
{
    struct address address = {.name.sun_family = AF_UNIX};
    char *text = address.name.sun_path + 1;

    g_snprintf(text, sizeof(address.name.sun_path) - 1, "mpitrace/%s", name);
    address.length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(text);
    return address;
}

static int new_socket(void)
{
    const struct timeval limit = {.tv_sec = ANSWER_WAIT_S};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    return fd;
}

/* Returns whether this process got the name. */
static bool stand(const struct node_job *job, const struct address *address, GError **error)
{
    int listener = new_socket();
    bool elected = !bind(listener, (const struct sockaddr *)&address->name, address->length) &&
                   !listen(listener, SOMAXCONN);

    if (elected)
        node_tracer__spawn(job, listener, error);
    close(listener);
    return elected;
}

/* Returns a socket, or -1; without an error, another attempt may succeed. */
static int attempt(const struct node_job *job, pid_t pid, GError **error)
{
    struct address address = address_of(job->marker);
    bool elected = stand(job, &address, error);
    int fd = new_socket(), answer = -1;

    if (!*error && !connect(fd, (const struct sockaddr *)&address.name, address.length)) {
        if (node_tracer__trusted_peer(fd)) {
            election__send(fd, WRAPPER_JOIN, pid);
            errno = 0;
            answer = election__await_answer(fd);
        } else {
            fail(error, "another user holds the socket @%s; put mpitrace before the launcher",
                 address.name.sun_path + 1);
        }
    }
    if (answer == ANSWER_OK)
        return fd;
    if (!*error && (elected || answer == ANSWER_FAILED || errno == EAGAIN))
        fail(error, "the node's tracer did not take rank %d, so it was not run",
             job->identity.rank);
    close(fd);
    return -1;
}

int election__join(const struct node_job *job, pid_t pid, GError **error)
{
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        int fd = attempt(job, pid, error);

        if (fd >= 0 || *error)
            return fd;
        g_usleep(RETRY_US);
    }
    fail(error, "cannot reach or start the node's tracer; put mpitrace before the launcher");
    return -1;
}
