/* The part of the agent that counts calls. See docs/agent.md. */
#pragma once

/* Goes to the gate for code that has been loaded, and does as the tracer has written. */
void recorder__visit(void);
