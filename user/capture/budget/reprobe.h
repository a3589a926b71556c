/* Puts functions that the governor took off back on trial, to see if they are still too hot. */
#pragma once

#include <stdbool.h>

#include "bpf/shared/types.h"

struct tracee;

/* One process's. All zero at first. */
struct reprobe {
    u64 taken_off_ns;
    u64 quiet_ns;   /* a function that no sample has met for this long is tried */
    u64 recheck_ns; /* after this long any function is */
    u64 began_ns, trial_until_ns;
    bool was_quiet; /* the reason for the latest trial */
};

/* Starts a trial if one is due. */
void reprobe__consider(struct reprobe *reprobe, struct tracee *tracee, u64 now_ns);
/* Comes after functions came off at the tick of now_ns. budget is a share of time. */
void reprobe__note_take_off(struct reprobe *reprobe, double budget, u64 now_ns);
bool reprobe__is_running(const struct reprobe *reprobe, u64 now_ns);
/* Whether a function passed its trial so lately that its next hot phase is to be expected. */
bool reprobe__expects_relapse(const struct reprobe *reprobe, u64 now_ns);
