/* Multi-uprobe links: many probes in one file, attached and detached as one. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared.h"

#define ALL_PROCESSES 0
#define ATTACH_UPROBE_MULTI 48 /* the attach type, which headers before Linux 6.6 lack */

struct bpf_program;

struct probe {
    u64 file_offset;
    u16 function;
    bool fortran;
    u16 operation; /* of a marker */
};

/* Must precede the program's loading. */
void links__prepare_program(struct bpf_program *program);
bool links__can_filter_pid(struct bpf_program *program);

/* probes is an array of struct probe. Returns the link's descriptor, or a negative errno. */
int links__attach(int program_fd, bool on_return, int file_fd, const GArray *probes, pid_t pid);

/* The probes come off at once, but the kernel then waits up to 0.1 s, so a thread does it. */
void links__close_later(int link);
/* Empties an array of int. */
void links__close_all_later(GArray *links);
bool links__are_closing(void);
void links__wait_for_closing(void);
