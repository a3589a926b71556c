/* Saves each job's record as it ends, and prints the summaries. */
#pragma once

#include "capture/session/session.h"
#include "delivery/request.h"

struct delivery;

/* Fails at once if the records could not be saved, or a suppression file is bad. */
struct delivery *delivery__new(const struct trace_request *request, GError **error);
void delivery__free(struct delivery *delivery);

struct session_client delivery__client(struct delivery *delivery);
/* In the per-rank form. If they are fewer than the job's ranks, file names say whose they are. */
void delivery__count_wrapper(struct delivery *delivery);

struct delivery_outcome {
    unsigned jobs;
    bool failed;       /* a record could not be saved */
    bool found_errors; /* a leak or a finding */
    bool died_in_finalize;
};

/* Kept for the end, so as not to get among a job's own output. */
struct delivery_outcome delivery__print_summaries(struct delivery *delivery, FILE *stream);
