/* The user who ran sudo. The job runs as that user, and files are read and written as them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Call once, first. Without sudo, the invoker is the process's own user and nothing changes. */
bool invoker__identify(GError **error);

/* For good, with the user's groups and login variables. Returns 0 or a negative errno. */
int invoker__become(void);

/* Between these, the calling thread has the invoker's rights to files. */
void invoker__enter_files(void);
void invoker__leave_files(void);
