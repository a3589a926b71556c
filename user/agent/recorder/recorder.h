/* The part of the agent that counts calls. See docs/internals/capture.md. */
#pragma once

struct rank_segment;

/* Goes to the gate for code that has been loaded, and does as the tracer has written. */
void recorder__visit(void);
/* For a process that has a segment. */
void recorder__after_each_visit(void (*handler)(struct rank_segment *segment));
