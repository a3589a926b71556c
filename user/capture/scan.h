/* Looks for MPI in processes that are not traced, and keeps nothing about them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared.h"

/*
 * Examines one file that the process maps. Before Linux 6.8, /proc gives a file on an overlay
 * another device than BPF sees, so one with the right inode number alone is accepted too.
 */
enum file_verdict scan__judge_file(pid_t pid, const struct file_key *file, bool *surely_the_file);

struct scan;

struct scan *scan__new(void (*found)(pid_t pid, void *context), void *context);
void scan__free(struct scan *scan);
/* Goes through all processes in short slices: the first time at full speed, later at leisure. */
void scan__request(struct scan *scan);
bool scan__is_running(const struct scan *scan);
