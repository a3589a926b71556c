#include "report/wording.h"

#include <glib.h>

struct sentence {
    const char *kind;
    const char *text;
};

static const struct sentence findings[] = {
    {"double_free", "A handle was freed that had been freed already."},
    {"persistent_never_completed",
     "A persistent request was started, and no wait or test ever completed it."},
    {"persistent_never_started",
     "A persistent request was waited on but never started, so nothing was transferred."},
    {"receive_freed_while_active",
     "An active receive was freed, so the program cannot tell when its buffer is filled."},
    {"send_freed_while_active", "A send was freed before it was seen to complete. That is legal, "
                                "but its buffer is in use until the message arrives."},
    {0},
};

static const struct sentence losses[] = {
    {"counter_readings", "These readings found no room, so the counters are lower bounds."},
    {"regions",
     "These entries, tags or calls went past a limit, and are missing from their region."},
    {"call_sites", "These calls count under their function, but under no call site."},
    {"collectives", "These calls are not split into waiting and transfer."},
    {"communicators", "These communicators are missing from the time per communicator."},
    {"events", "The tracer did not read these events in time."},
    {"handles", "These handles were not followed, so handle counts and leaks are partial."},
    {"waits", "These waits count under their function, but under no operation or sender."},
    {"peers", "These messages count under their function, but under no peer."},
    {0},
};

static const char *look_up(const struct sentence *sentence, const char *kind)
{
    while (sentence->kind && g_strcmp0(sentence->kind, kind) != 0)
        sentence++;
    return sentence->text;
}

const char *wording__finding(const char *kind)
{
    return look_up(findings, kind);
}

const char *wording__loss(const char *kind)
{
    return look_up(losses, kind);
}
