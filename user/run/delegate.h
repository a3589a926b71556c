/* The side of `run` that has a monitor do the tracing, for a user without privilege. */
#pragma once

#include "capture/session/session.h"
#include "delivery/request.h"

struct delegate;

/* NULL if there is no monitor. */
struct delegate *delegate__new(void);
void delegate__free(struct delegate *delegate);

/* Refuses, among the words before the command, the options that a monitor cannot honour. */
bool delegate__check_options(char **words, char **command, GError **error);

/* From now on, the client gets the records of the jobs that have the marker. Once is enough. */
bool delegate__begin(struct delegate *delegate, const struct trace_request *request,
                     const char *marker, const struct session_client *client, GError **error);
void delegate__snapshot(struct delegate *delegate);
/* Returns once the last record has come. */
void delegate__end(struct delegate *delegate, bool wait_for_stragglers);
