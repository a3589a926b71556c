/* The map of each datatype of one process, learnt from the call that made it. */
#pragma once

#include "bpf/shared/buffer_notes.h"
#include "buffers/footprint.h"
#include "buffers/memory.h"

struct datatype {
    struct footprint *map; /* may be unknown */
    s64 size, extent;
    /*
     * The map was guessed from there being as many bytes as the bounds enclose. That proves it for
     * a receive, whose bytes may not repeat.
     */
    bool only_for_receives;
};

struct datatypes;

struct datatypes *datatypes__new(const struct mpi_process *mpi);
void datatypes__free(struct datatypes *types);

/* NULL if the handle is no datatype. Valid until a datatype is learnt or forgotten. */
const struct datatype *datatypes__find(struct datatypes *types, u64 handle);
bool datatypes__is_full(const struct datatypes *types);
/* Takes over the map. */
struct datatype *datatypes__keep(struct datatypes *types, u64 handle,
                                 const struct type_bounds *bounds, struct footprint *map);
void datatypes__forget(struct datatypes *types, u64 handle);
void datatypes__forget_all(struct datatypes *types);
