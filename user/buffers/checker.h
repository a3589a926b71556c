/* Checks the buffers of one process, from notes of its calls. See docs/reference/checks.md. */
#pragma once

#include "buffers/setup.h"

/* The bits of enum buffer_duty. */
u8 checker__duties(unsigned function);
/* Whether the checks would go wrong without the function's probes. */
bool checker__needs(unsigned function);

struct checker *checker__new(const struct checker_setup *setup);
void checker__free(struct checker *checker);
/* Forgets what is pending, and checks no more. */
void checker__stop(struct checker *checker);

void checker__take_note(struct checker *checker, const struct note *note);
