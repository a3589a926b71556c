#include "socket/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static int check_server(int fd)
{
    struct ucred server;
    socklen_t length = sizeof(server);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &length))
        return -errno;
    return server.uid == 0 || server.uid == geteuid() ? 0 : -EPERM;
}

static int connect_within(const char *text, struct timeval patience)
{
    const struct timeval timeout = {.tv_sec = CLIENT_TIMEOUT_S};
    struct sockaddr_un address;
    socklen_t length;
    int status = address__parse(text, &address, &length);
    int fd = status ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return status ?: -errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    fcntl(fd, F_SETFL, timerisset(&patience) ? 0 : O_NONBLOCK);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, length)))
        status = errno == EAGAIN ? -ETIMEDOUT : -errno;
    else
        status = check_server(fd);
    if (status) {
        close(fd);
        return status;
    }
    fcntl(fd, F_SETFL, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    return fd;
}

int client__connect(const char *address)
{
    return connect_within(address, (struct timeval){.tv_sec = CLIENT_TIMEOUT_S});
}

int client__connect_at_once(const char *address)
{
    return connect_within(address, (struct timeval){0});
}

int client__connect_to_tracer(const struct process_key *key)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    char prefix[sizeof(*key) + sizeof(TRACER_ADDRESS_FORMAT) + 1], line[512];
    int result = -ENOENT;

    if (!sockets)
        return -errno;
    snprintf(prefix, sizeof(prefix), " " TRACER_ADDRESS_FORMAT, key->text);
    while (result < 0 && fgets(line, sizeof(line), sockets)) {
        char *name = strstr(line, prefix);

        if (!name)
            continue;
        name[strcspn(name, "\n")] = '\0';

        int fd = client__connect_at_once(name + 1);

        /* Connections are listed too, under the name of a listener that may have closed. */
        if (fd != -ECONNREFUSED)
            result = fd;
    }
    fclose(sockets);
    return result;
}

static int transfer(int fd, void *buffer, size_t bytes, bool sending)
{
    for (char *at = buffer, *end = at + bytes; at < end;) {
        ssize_t moved = sending ? send(fd, at, end - at, MSG_NOSIGNAL) : recv(fd, at, end - at, 0);

        if (moved > 0)
            at += moved;
        else if (!moved || errno == EPIPE)
            return -ECONNRESET;
        else if (errno != EINTR)
            return errno == EAGAIN ? -ETIMEDOUT : -errno;
    }
    return 0;
}

int client__send(int fd, const struct message *request)
{
    uint32_t length = request->length;

    if (request->broken || length > MAX_REQUEST_BYTES)
        return -EMSGSIZE;
    return transfer(fd, &length, sizeof(length), true)
               ?: transfer(fd, request->bytes, length, true);
}

int client__receive(int fd, struct message *reply)
{
    uint32_t length = 0;
    int status = transfer(fd, &length, sizeof(length), false);

    message__clear(reply);
    if (status)
        return status;
    return message__extend(reply, length) ? transfer(fd, reply->bytes, length, false) : -EMSGSIZE;
}
