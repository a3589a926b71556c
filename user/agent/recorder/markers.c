#include "agent/recorder/markers.h"

#include "agent/recorder/model.h"
#include "agent/recorder/wrappers.h"
#include "include/mpitrace.h"

void mpitrace_agent_mark(int number, const char *name, int operation)
{
    struct recorder_thread *thread = state__enter();
    u64 arguments[] = {operation == MPITRACE_OP_EVENT ? (u64)name : (u64)number, (u64)name};

    if (!thread)
        return;
    wrappers__count_marker();
    model__mark(thread, operation, arguments);
    state__leave();
}
