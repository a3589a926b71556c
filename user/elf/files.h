/* Opening files whose names or contents a job controls. */
#pragma once

#include <sys/types.h>

/* A handle that has not opened the file yet, or a negative errno unless it is a regular file. */
int file__locate(int directory_fd, const char *path);
/* Opens for reading what file__locate found, and closes the handle. A negative one passes through.
 */
int file__open(int handle);
/* As file__open, but tries again as the given user where root is refused, as on NFS. */
int file__open_for(int handle, uid_t user, gid_t group);
/* A new string: the path that the kernel shows for the descriptor; or NULL. */
char *file__path(int fd);

/* Counted references to a directory's descriptor; NULL if it cannot be opened. */
int *directory__open(int parent_fd, const char *path);
int *directory__ref(int *directory);
void directory__unref(int *directory);
