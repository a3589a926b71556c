/* Whose a process's code is, and which of a fault's frames its author wrote. */
#pragma once

#include "buffers/setup.h"

/* Appends the struct frame of a place. */
typedef void place_describer(void *context, u64 place, GArray *frames);

bool code_owners__is_runtime(const struct module *module);
enum code_owner code_owners__find(struct space *space, const struct module *library, u64 address,
                                  bool in_first_thread);
/* The frames of a fault that has return addresses, from the first that its author wrote. */
GArray *code_owners__describe(const struct fault *fault, place_describer *describe, void *context);
/* A frame to a line, in less than room_bytes. Returns how many. */
int code_owners__print(struct space *space, const struct fault *stack, size_t room_bytes,
                       GString *text);
