/* Between the recorder and the buffer checker. */
#pragma once

#include "agent/shared/segment.h"

struct buffer_checks {
    struct buffer_duties duties;
    void (*take_note)(const struct note *note);
    void (*enter_mpi)(void);
    /* is_within tells whether the thread is in another call still. */
    void (*leave_mpi)(bool is_within);
};

/* Opens the segment's part for the checker. False if that is not wanted, or is there already. */
bool checks__are_due(struct rank_segment *segment);
void checks__install(const struct buffer_checks *checks);
/* NULL unless they are installed, which they are not in a forked child. */
struct rank_segment *checks__segment(void);
/* Whether the recorder will tell of no more calls. */
bool checks__have_ended(void);
