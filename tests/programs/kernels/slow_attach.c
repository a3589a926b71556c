/* Preloaded into the tracer: each attach to libc takes long, as if a bystander had a lock on it. */
#include <dlfcn.h>
#include <limits.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGUMENTS 6
#define ATTACH_UPROBE_MULTI 48

struct link_request {
    unsigned program_fd, target_fd, attach_type, flags;
    const char *path;
};

static void delay(const struct link_request *request)
{
    char file[PATH_MAX] = "";

    if (request->attach_type == ATTACH_UPROBE_MULTI && request->path &&
        readlink(request->path, file, sizeof(file) - 1) > 0 && strstr(file, "/libc.so")) {
        fputs("slow attach\n", stderr);
        usleep(400000);
    }
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    void *given[ARGUMENTS];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        given[i] = va_arg(list, void *);
    va_end(list);
    if (number == SYS_bpf && (int)(long)given[0] == BPF_LINK_CREATE)
        delay(given[1]);
    return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
