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

struct datatypes *datatypes__new(const struct subject *subject);
void datatypes__free(struct datatypes *types);

/* NULL if the handle is no datatype. Valid until a datatype is learnt or forgotten. */
const struct datatype *datatypes__find(struct datatypes *types, u64 handle);
/* For a call that has made a datatype, while its thread is held. */
void datatypes__learn(struct datatypes *types, const struct call_note *call);
void datatypes__forget(struct datatypes *types, u64 handle);
void datatypes__forget_all(struct datatypes *types);

/* The rest is for the files that follow constructors. */

struct construction {
    struct datatypes *types;
    const struct subject *subject;
    const u64 *args;    /* by position */
    size_t count_bytes; /* 4, or 8 in the large-count forms */
    struct footprint *map;
};

/* Fills the map from the arguments, or makes it unknown. */
void constructors__apply(struct construction *construction, unsigned function);
