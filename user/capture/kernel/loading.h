/* Spreads the loading of the BPF object over several CPUs, since a job's start waits for it. */
#pragma once

#include <bpf/libbpf.h>

/* Their memory takes long to clear. libbpf makes the other maps, and any that fails here. */
void loading__create_tables(const struct bpf_object *object);

/*
 * Comes before the object is opened, and only one may exist. When that is loaded, each program in
 * the section "aside" or "aside/short" goes to a thread of its own, and libbpf's descriptor for it
 * is of no use.
 */
struct loading *loading__new(void);
/* Waits for such a program. Returns its descriptor, which the loading owns, or a negative errno. */
int loading__await(struct loading *loading, const struct bpf_program *program);
/* Comes before the object is closed. */
void loading__free(struct loading *loading);
