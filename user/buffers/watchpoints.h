/* The hardware watchpoints of one process. Every watched thread has the same ones. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/buffer_notes.h"

struct watchpoints;

/*
 * Takes as many debug registers as all the threads, an array of pid_t, have free. Threads that they
 * start later are watched too. words is where BPF learns what is armed. With a
 * program_fd of -1 they serve only to be counted.
 */
struct watchpoints *watchpoints__new(const GArray *threads, int program_fd,
                                     struct armed_word words[WATCHPOINTS]);
void watchpoints__free(struct watchpoints *watchpoints);

unsigned watchpoints__count(const struct watchpoints *watchpoints);
/* Why there are fewer than WATCHPOINTS, interned; else NULL. */
const char *watchpoints__problem(const struct watchpoints *watchpoints);

/*
 * Arms the words, of which there are at most watchpoints__count, and sets the address of any that
 * fails to 0. Others may be kept where there is room, if a loop will soon want them again.
 */
void watchpoints__arm(struct watchpoints *watchpoints, struct armed_word *wanted, unsigned count,
                      bool keep_others);
/* Turns off those with this many hits since they were last wanted, except the program's own. */
void watchpoints__disarm(struct watchpoints *watchpoints, u32 least_hits);
