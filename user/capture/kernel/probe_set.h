/*
 * The probes on the entries and exits of one process's functions.
 *
 * A link is all or nothing, and one per function would take too long to close. So functions share
 * links, and one comes off by replacing its link with another that lacks it. While both exist,
 * bpf/calls/frames.h drops the repeated hit. Functions that are often hot share a small link, which
 * is quick to replace.
 */
#pragma once

#include "capture/kernel/kernel.h"
#include "capture/links/links.h"
#include "elf/module.h"

/* Appends the struct probe of a function's entry. The cookie has its id. */
bool probes__append_entry(GArray *probes, struct module *module, const struct symbol *function,
                          union probe_cookie cookie);
void probes__append_exit(GArray *probes, const struct exit_point *exit, unsigned function);
/* The entry and all exits. */
bool probes__append_call(GArray *probes, struct module *module, const struct symbol *function,
                         union probe_cookie cookie);

struct probe_set;

struct probe_set *probe_set__new(const struct kernel *kernel, pid_t pid);
void probe_set__free(struct probe_set *set);

/* probes is an array of struct probe. Those of functions that are off wait to be put back. */
bool probe_set__add(struct probe_set *set, struct module *module, const GArray *probes,
                    GError **error);
bool probe_set__is_off(const struct probe_set *set, unsigned function);
/* Whether the set has a probe for the function, on or off. */
bool probe_set__covers(const struct probe_set *set, unsigned function);

/* Each takes a flag per function id. If one fails, the functions are as they were. */
bool probe_set__take_off(struct probe_set *set, const bool *functions, GError **error);
bool probe_set__put_back(struct probe_set *set, const bool *functions, GError **error);
