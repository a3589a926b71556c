/* Links: many probes in one file, attached and detached as one, by whatever the kernel has. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"

#define ATTACH_UPROBE_MULTI 48 /* the attach type, which headers before Linux 6.6 lack */

struct bpf_program;

struct probe {
    u64 file_offset;
    union probe_cookie cookie; /* without the link */
    bool is_exit;
};

/* Whether each probe is a classic uprobe, which is dear enough to be worth leaving out. */
bool links__are_classic(void);
/* Keeps the slow removal of classic uprobes out of the way for another second. */
void links__expect_attach(void);
/* Keeps *attaching_since_ns up to date, for bpf/core/hold.h. */
bool links__start(u64 *attaching_since_ns, GError **error);
/* Says that attaching has got a step further. */
void links__note_progress(void);
/* Waits for the links that are closing. Every link must have been closed. */
void links__stop(void);

/* Must precede the program's loading. */
void links__prepare_program(struct bpf_program *program);

/* probes is an array of struct probe. Returns the link's number, or a negative errno. */
int links__attach(int program_fd, int file_fd, const GArray *probes, pid_t pid);
/* The bare system call. */
int links__create_multi(int program_fd, const char *path, const u64 *offsets, const u64 *cookies,
                        u32 count, u32 pid);
/* The probes come off at once, but the kernel then waits up to 0.1 s, so a thread does it. */
void links__close_later(int link);
/* While this is set, the links that are closed affect no process, and need not delay the exit. */
void links__park(bool parks);
/* Empties an array of int. */
void links__close_all_later(GArray *links);
