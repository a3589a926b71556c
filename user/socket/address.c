#include "socket/address.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int address__parse(const char *text, struct sockaddr_un *address, socklen_t *length)
{
    size_t bytes = strlen(text);

    if (!bytes || bytes >= sizeof(address->sun_path))
        return bytes ? -ENAMETOOLONG : -ENOENT;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, text, bytes);
    if (text[0] == '@')
        address->sun_path[0] = '\0';
    *length = offsetof(struct sockaddr_un, sun_path) + bytes;
    return 0;
}

/* NSpid lists a process's ids from the reader's namespace inwards. */
static long innermost_pid(const char *status_path)
{
    FILE *status = fopen(status_path, "re");
    char *line = NULL;
    size_t capacity = 0;
    long pid = 0;

    while (status && !pid && getline(&line, &capacity, status) > 0) {
        if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
            pid = strtol(strrchr(line, '\t'), NULL, 10);
    }
    free(line);
    if (status)
        fclose(status);
    return pid;
}

int address__process_key(pid_t pid, struct process_key *key)
{
    char name[16] = "self", path[64];
    struct stat namespace;

    if (pid)
        snprintf(name, sizeof(name), "%d", pid);
    snprintf(path, sizeof(path), "/proc/%s/ns/pid", name);
    if (stat(path, &namespace))
        return errno == ENOENT ? -ESRCH : -errno;
    snprintf(path, sizeof(path), "/proc/%s/status", name);

    long inner_pid = innermost_pid(path);

    snprintf(key->text, sizeof(key->text), "%lu.%ld", (unsigned long)namespace.st_ino, inner_pid);
    return inner_pid ? 0 : -ESRCH;
}
