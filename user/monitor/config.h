/* The monitor's settings, from its command line and its file. */
#pragma once

#include <argp.h>
#include <sys/socket.h>

#include "capture/kernel/options.h"

struct monitor_config {
    struct capture_options capture;
    char *directory, *socket_path;
    char *listen_text; /* NULL if metrics are off */
    struct sockaddr_storage listen_address;
    u64 max_age_ns, max_bytes;
    /* What an ordinary user's `mpitrace run` may ask for. */
    double user_budget_percent;
    bool user_exact;
    unsigned user_runs; /* at a time */
};

/* Each is an option and a key of the file. */
extern const struct argp_option config_options[];

void config__init(struct monitor_config *config);
void config__clear(struct monitor_config *config);
/* The option's name for a key of config_options, or NULL. */
const char *config__name(int key);
bool config__set(struct monitor_config *config, int key, const char *value, GError **error);
/* Errors begin "PATH:LINE: ". */
bool config__load(struct monitor_config *config, const char *path, GError **error);
