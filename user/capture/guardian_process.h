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

/* The process writes a byte to the socket once it is ready. */
void guardian_process__spawn(const struct kernel *kernel, int socket);
