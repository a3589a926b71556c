/* Whose code lies where in a process: the program's, the MPI library's or a binding's. */
#pragma once

#include "capture/state/state.h"

enum code_role code_roles__of_module(const struct tracee *tracee, struct module *module);
enum code_role code_roles__at(const struct tracee *tracee, u64 address);

/* Tells BPF of the mappings from which MPI can be called. */
void code_roles__publish(struct tracee *tracee);
bool code_roles__is_agent(const struct module *module);
