#include "parser/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "os/descriptors.h"

struct answer_header {
    u64 item_bytes, text_bytes, is_partial;
};

int channel__ask(int socket_fd, const struct question *question, const char *name,
                 struct question_files files)
{
    struct iovec parts[] = {{(void *)question, sizeof(*question)},
                            {(void *)name, question->name_bytes}};
    ssize_t sent = descriptors__send(socket_fd, parts, G_N_ELEMENTS(parts), files.fds,
                                     G_N_ELEMENTS(files.fds), MSG_DONTWAIT);

    return sent == (ssize_t)(sizeof(*question) + question->name_bytes) ? 0 : -EPIPE;
}

static int await_input(int socket_fd, u64 deadline_ns)
{
    u64 now_ns = clock__now_ns();

    if (now_ns >= deadline_ns)
        return -ETIMEDOUT;
    poll(&(struct pollfd){socket_fd, POLLIN, 0}, 1, (deadline_ns - now_ns) / MILLISECOND_NS + 1);
    return 0;
}

static int receive(int socket_fd, u64 deadline_ns, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(socket_fd, (char *)buffer + done, size - done, MSG_DONTWAIT);

        if (got > 0)
            done += got;
        else if (got == 0 || errno != EAGAIN)
            return -EPIPE;
        else if (await_input(socket_fd, deadline_ns))
            return -ETIMEDOUT;
    }
    return 0;
}

int channel__await_answer(int socket_fd, u64 deadline_ns, struct answer *answer)
{
    struct answer_header header;
    int status = receive(socket_fd, deadline_ns, &header, sizeof(header));

    *answer = (struct answer){0};
    if (status)
        return status;
    if (header.item_bytes > MAX_ANSWER_BYTES || header.text_bytes > MAX_ANSWER_BYTES)
        return -EMSGSIZE;
    *answer =
        (struct answer){g_try_malloc(header.item_bytes), header.item_bytes,
                        g_try_malloc(header.text_bytes), header.text_bytes, header.is_partial != 0};
    if ((answer->item_bytes && !answer->items) || (answer->text_bytes && !answer->texts))
        status = -EMSGSIZE;
    status = status ?: receive(socket_fd, deadline_ns, answer->items, answer->item_bytes);
    status = status ?: receive(socket_fd, deadline_ns, answer->texts, answer->text_bytes);
    if (status)
        answer__clear(answer);
    return status;
}

int channel__await_question(int socket_fd, struct question *question,
                            char name[MAX_NAME_BYTES_IN_FILE + 1], struct question_files *files)
{
    if (descriptors__receive(socket_fd, question, sizeof(*question), files->fds,
                             G_N_ELEMENTS(files->fds), MSG_WAITALL) != sizeof(*question) ||
        question->name_bytes > MAX_NAME_BYTES_IN_FILE)
        return -EPIPE;
    name[question->name_bytes] = '\0';
    if (question->name_bytes &&
        recv(socket_fd, name, question->name_bytes, MSG_WAITALL) != (ssize_t)question->name_bytes)
        return -EPIPE;
    return 0;
}

int channel__answer(int socket_fd, const struct answer *answer)
{
    struct answer_header header = {answer->item_bytes, answer->text_bytes, answer->is_partial};
    struct iovec parts[] = {{&header, sizeof(header)},
                            {answer->items, answer->item_bytes},
                            {answer->texts, answer->text_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};

    for (struct iovec *part = parts; part < parts + G_N_ELEMENTS(parts);) {
        /* A stop and a continue can cut a long send short. */
        ssize_t sent = sendmsg(socket_fd, &message, MSG_NOSIGNAL);

        if (sent < 0)
            return -errno;
        for (; part < parts + G_N_ELEMENTS(parts) && (size_t)sent >= part->iov_len; part++)
            sent -= (ssize_t)part->iov_len;
        if (sent)
            *part = (struct iovec){(char *)part->iov_base + sent, part->iov_len - sent};
        message.msg_iovlen -= part - message.msg_iov;
        message.msg_iov = part;
    }
    return 0;
}

void answer__clear(struct answer *answer)
{
    g_free(answer->items);
    g_free(answer->texts);
    *answer = (struct answer){0};
}
