/*
 * Reads a tracee's sums and handles from wherever they are kept: the kernel's maps, or the tables
 * of its agent. An agent's entries are copied, and those that make no sense are left out.
 */
#pragma once

#include "capture/state/agent_link.h"

typedef bool entry_visitor(const void *key, const void *value, void *context);

/* Each tracee's entries, from its recorder. visit must return false. */
#define SWEEP_TABLE(session, name, visit, context)                                                 \
    tables__sweep(session, TABLE_##name, KERNEL_MAP((session)->kernel, name), visit, context)
/* Returns whether there is such an entry. */
#define LOOK_UP(tracee, name, key, value)                                                          \
    tables__look_up(tracee, TABLE_##name, KERNEL_MAP((tracee)->session->kernel, name), key, value)

/* map is NULL for a table that only agents have. */
void tables__sweep(const struct session *session, enum table_id id, const struct bpf_map *map,
                   entry_visitor *visit, void *context);
bool tables__look_up(const struct tracee *tracee, enum table_id id, const struct bpf_map *map,
                     const void *key, void *value);

/* Of one agent, whether or not it is the recorder. */
void tables__sweep_agent(const struct tracee *tracee, enum table_id id, entry_visitor *visit,
                         void *context);
/* As it is, unchecked. */
bool tables__look_up_agent(const struct agent_link *link, enum table_id id, const void *key,
                           void *value);
