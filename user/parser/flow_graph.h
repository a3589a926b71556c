/* The instructions that a call can run in its own frame: its function's, and all that it jumps to.
 */
#pragma once

#include "parser/code.h"

#define NO_NODE (-1)

struct node {
    u64 address;
    struct instruction instruction;
    int next;   /* that it falls through to, or NO_NODE */
    int target; /* that it jumps or branches to, or NO_NODE */
    bool is_reachable;
    bool has_hidden_way_in; /* it is the entry, or a table leads here */
    bool leaves;            /* a tail call to code that is not known */
};

/*
 * A new array of struct node, with the entry first. Cold parts and tail calls are followed within
 * the file. NULL if the code cannot be decoded for certain.
 */
GArray *flow_graph__new(struct image *image, u64 entry, u64 symbol_bytes);
/* Whether the node can run again in the same call. */
bool flow_graph__is_in_loop(const GArray *nodes, int node);
