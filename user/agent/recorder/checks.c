#include "agent/recorder/checks.h"

#include "agent/recorder/state.h"

bool checks__are_due(struct rank_segment *segment)
{
    return recorder_settings.check_buffers && !recorder.checks && segment->orders.has_library &&
           state__open(&segment->guard, sizeof(segment->guard));
}

void checks__install(const struct buffer_checks *checks)
{
    recorder.checks = checks;
}

struct rank_segment *checks__segment(void)
{
    return recorder.checks ? recorder.segment : NULL;
}

bool checks__have_ended(void)
{
    return recorder.is_stopped || recorder.segment->orders.is_dismissed;
}
