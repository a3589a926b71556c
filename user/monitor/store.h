/* Saves records from a thread of its own, and holds on to them while the directory fails. */
#pragma once

#include "monitor/config.h"
#include "record/record.h"

struct store;

/* Creates the directory if only its last part is missing. The config must outlive the store. */
struct store *store__new(const struct monitor_config *config, GError **error);
/* Tries once more to save what is waiting. */
void store__free(struct store *store);

/* A job's checkpoints and its final record go to one file. */
void store__save(struct store *store, const struct record *record, GBytes *bytes, bool is_final);

struct store_health {
    u64 saved, failures, dropped, deleted;
    u64 waiting, used_bytes;
    bool failing;
};

struct store_health store__health(struct store *store);
