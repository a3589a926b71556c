/* The node service. It does its work from GLib's default main context. */
#pragma once

#include "monitor/config.h"

struct monitor;

/* The config must outlive it. */
struct monitor *monitor__new(const struct monitor_config *config, GError **error);
/* Saves what it has of the jobs that are running. */
void monitor__free(struct monitor *monitor);

/*
 * Names and source lines are kept for the life of the process. This tells when they have piled up
 * and nothing is going on, which is the time to start afresh.
 */
bool monitor__should_restart(const struct monitor *monitor);
