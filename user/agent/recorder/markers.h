/* What the markers of mpitrace.h and of the Fortran module call, where there is an agent. */
#pragma once

__attribute__((visibility("default"))) void mpitrace_agent_mark(int number, const char *name,
                                                                int operation);
