/* Looks for MPI in processes that are not traced, and keeps nothing about them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "elf/maps.h"

enum file_verdict {
    FILE_UNKNOWN,
    FILE_PLAIN,
    FILE_MPI,
};

/* Examines one file that the process has mapped, if it still does. A traced job's is kept at hand.
 */
enum file_verdict scan__judge_file(pid_t pid, const struct maps_line *line, bool is_of_job);

struct scan;

struct scan *scan__new(bool (*is_wanted)(pid_t pid, void *context),
                       void (*found)(pid_t pid, void *context), void *context);
void scan__free(struct scan *scan);
/* Goes through all processes in short slices: the first time at full speed, later at leisure. */
void scan__request(struct scan *scan);
bool scan__is_running(const struct scan *scan);
