/* Opening files whose names or contents a job controls. */
#pragma once

#include "os/rights.h"

/* A handle that has not opened the file yet, or a negative errno unless it is a regular file. */
int file__locate(int directory_fd, const char *path);
/*
 * Opens for reading what file__locate found, and closes the handle; a negative one passes through.
 * Unless process_fd is -1, it tries again as that process's user where root is refused, as on NFS.
 */
int file__open_for(int handle, int process_fd);
/* A new string: the path that the kernel shows for the descriptor; or NULL. */
char *file__path(int fd);

/* How a process sees files. It outlives the process. */
struct viewer {
    struct rights rights; /* groups is NULL until they are known */
    int root_fd;
};

#define NO_VIEWER ((struct viewer){.rights.user = -1, .root_fd = -1})

/* Takes on what the process has now; on failure, keeps what it had. */
void viewer__update(struct viewer *viewer, int process_fd);
void viewer__clear(struct viewer *viewer);
/* Opens a regular file with its rights, under its root or the caller's; or a negative errno. */
int viewer__open(const struct viewer *viewer, const char *path, bool own_root);
