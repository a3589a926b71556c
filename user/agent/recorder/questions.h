/* Asks the tracer, at the gate, what BPF asks in a hold. The recorder's lock must be held. */
#pragma once

#include "agent/recorder/state.h"

/* Returns whether it was answered. */
bool questions__ask(u32 kind, u64 address, u64 value);
