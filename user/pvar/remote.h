/* A process's variables for a program that is not its tracer. */
#pragma once

#include <sys/types.h>

#include "pvar/registry.h"

struct remote;

/*
 * The library's variables are read directly if the caller may, and else through the tracer, as ours
 * are. socket_path is a monitor's, or NULL to look for the tracer when it is first needed.
 */
struct remote *remote__new(pid_t pid, const char *socket_path, GError **error);
void remote__free(struct remote *remote);

struct registry *remote__registry(const struct remote *remote);
/* A sentence on why the library's variables are missing; NULL if they are not. */
const char *remote__library_problem(const struct remote *remote);
/* Returns whether the process ended within that time. */
bool remote__wait_for_end(const struct remote *remote, u64 ns);
