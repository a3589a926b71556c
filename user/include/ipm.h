/*
 * Lets a program that calls IPM's functions link without IPM. Include it in any number of files,
 * or pass "-include ipm.h" to the compiler. The definitions are weak, so the linker keeps one.
 */
#ifndef MPITRACE_IPM_H
#define MPITRACE_IPM_H

#include "mpitrace.h"

#ifdef __cplusplus
extern "C" {
#endif

void ipm_region(int direction, char *name);
void ipm_event(char *name);
void ipm_trace(int on);

__attribute__((__weak__)) void ipm_region(int direction, char *name)
{
    mpitrace_tell_agent(MPITRACE_OP_REGION, direction, name);
    MPITRACE_MARK(MPITRACE_OP_REGION, direction, name, 0, 0);
}

__attribute__((__weak__)) void ipm_event(char *name)
{
    mpitrace_event(name);
}

__attribute__((__weak__)) void ipm_trace(int on)
{
    mpitrace_trace(on);
}

#ifdef __cplusplus
}
#endif

#endif
