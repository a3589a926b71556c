/* Works out a derived datatype's map from the arguments of its constructor. */
#pragma once

#include "buffers/datatypes.h"

/* For a call that has made a datatype, while its thread is held. */
void constructors__learn(struct datatypes *types, const struct mpi_process *mpi,
                         const struct call_note *call);
