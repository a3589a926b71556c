/* What passes between the tracer and its guardian. */
#pragma once

#include <sys/socket.h>

#include "capture/kernel.h"

enum order_kind {
    ORDER_KEEP, /* comes with a link */
    ORDER_RELEASE,
    ORDER_LEAVE,
};

struct order {
    enum order_kind kind;
    pid_t pid;
};

union order_attachment {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

G_GNUC_NORETURN void guardian_process__run(const struct kernel *kernel, int socket,
                                           int tracer_pidfd);
