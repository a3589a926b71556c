/* Decides which buffers get the few watchpoints, and when. */
#pragma once

#include <stdbool.h>

struct buffer;
struct checker;

/* Moves the watchpoints to what is pending now. For a thread that is held. */
void watchpoint_policy__place(struct checker *checker);
/*
 * Turns the watchpoints off if none was needed since the last call. Returns whether to call again.
 * While any is armed, some processors copy memory many times more slowly.
 */
bool watchpoint_policy__relax(struct checker *checker);
/* For a buffer that has just been posted. */
void watchpoint_policy__plan_rest(struct checker *checker, const struct buffer *buffer);
struct watchpoints *watchpoint_policy__watchpoints(struct checker *checker);
