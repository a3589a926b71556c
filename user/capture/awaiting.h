/* Works out what a rank's open calls wait for. */
#pragma once

#include "capture/state.h"
#include "live/sighting.h"

struct awaiting;

/* Fills the sighting's pending operations. */
struct awaiting *awaiting__new(struct tracee *tracee, struct sighting *sighting);
void awaiting__free(struct awaiting *awaiting);

/* These give the call its communicator and kind, and the sighting its awaited operations. */
void awaiting__add_probed(struct awaiting *awaiting, const struct thread_view *view,
                          struct sighted_call *call);
void awaiting__add_unprobed(struct awaiting *awaiting, unsigned function,
                            const struct thread_snapshot *thread, struct sighted_call *call);

/* Whether the library's thread level lets one thread call MPI while another is in it. */
bool awaiting__allows_threads(const struct awaiting *awaiting);
