/* A user's rights to files, which a thread can take on for a while. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct rights {
    uid_t user;
    gid_t group;
    GArray *groups; /* gid_t */
};

/* Those of the process whose /proc folder this is, by its real ids. */
bool rights__of_process(int process_fd, struct rights *rights);
void rights__clear(struct rights *rights);

/*
 * Gives the calling thread these rights to files and no others, and sets *own for rights__leave.
 * Fails, with nothing changed, unless the user is the caller or it has CAP_SETUID and CAP_SETGID.
 */
bool rights__enter(const struct rights *rights, struct rights *own);
void rights__leave(struct rights *own);

/* As openat, but tries again as the process's user where the caller is refused; or -errno. */
int rights__open_for_process(int process_fd, int directory_fd, const char *path, int flags);

/*
 * Opens a thread's memory for pwrite; or returns -1. Check only afterwards that the write is still
 * wanted. The descriptor stays with this program, while the id may pass to a set-uid one by exec.
 */
int rights__open_memory(pid_t tid);
