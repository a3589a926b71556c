/* Checks the buffers of one process, from the notes that BPF sends. See docs/buffers.md. */
#pragma once

#include "buffers/setup.h"
#include "buffers/watchpoint_policy.h"

/* The bits of enum buffer_duty. */
u8 checker__duties(unsigned function);
/* Whether the checks would go wrong without the function's probes. */
bool checker__needs(unsigned function);

struct checker *checker__new(const struct checker_setup *setup);
void checker__free(struct checker *checker);
/* Gives up the debug registers, and checks no more. */
void checker__stop(struct checker *checker);

void checker__take_note(struct checker *checker, const struct note *note);

/* The set of struct fault. */
GHashTable *checker__faults(const struct checker *checker);
struct buffer_coverage checker__coverage(const struct checker *checker);
