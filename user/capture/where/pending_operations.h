/* Works out what a rank's open calls wait for. */
#pragma once

#include "capture/state/state.h"
#include "waits/rank_status.h"

struct pending_operations;

/* Fills the status's pending operations. */
struct pending_operations *pending_operations__new(struct tracee *tracee,
                                                   struct rank_status *status);
/* After the status has its calls: completes its pending operations, and frees this. */
void pending_operations__finish(struct pending_operations *operations);

/* These give the call its communicator and kind, and the status its awaited operations. */
void pending_operations__add_probed(struct pending_operations *operations,
                                    const struct thread_view *view, struct thread_call *call);
void pending_operations__add_unprobed(struct pending_operations *operations, unsigned function,
                                      const struct thread_snapshot *thread,
                                      struct thread_call *call);

/* Whether the library's thread level lets one thread call MPI while another is in it. */
bool pending_operations__allows_threads(const struct pending_operations *operations);
