/* Links: many probes in one file, attached and detached as one, by whatever the kernel has. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"
#include "capture/links/multi_link.h"

struct bpf_program;

struct probe {
    u64 file_offset;
    union probe_cookie cookie; /* without the link */
    bool is_exit;
};

/* Whether each probe is a classic uprobe, which is dear enough to be worth leaving out. */
bool links__are_classic(void);
/* Whether links__start will have to mount tracefs. */
bool links__need_a_mount(void);
/* Keeps the slow removal of classic uprobes out of the way for another second. */
void links__expect_attach(void);
/* Keeps *attaching_since_ns up to date, for bpf/core/hold.h. */
bool links__start(u64 *attaching_since_ns, GError **error);
/* Waits for the links that are closing. Every link must have been closed. */
void links__stop(void);

/* Must precede the program's loading. */
void links__prepare_program(struct bpf_program *program);

/* probes is an array of struct probe. Returns the link's number, or a negative errno. */
int links__attach(int program_fd, int file_fd, const GArray *probes, pid_t pid);
/* Empties an array of int. */
void links__close_all_later(GArray *links);
