#include "capture/probes/mpi_probes.h"

#include "base/clock.h"
#include "capture/kernel/selection.h"
#include "capture/probes/coverage.h"
#include "capture/probes/probe_toggle.h"

bool mpi_probes__open(struct tracee *tracee, GError **error)
{
    const struct session *session = tracee->session;
    struct mpi_probes *mpi = tracee->mpi_probes = g_new0(struct mpi_probes, 1);

    mpi->probes = probe_set__new(session->kernel, tracee->pid);
    mpi->bindings = g_ptr_array_new_with_free_func((GDestroyNotify)module__free);
    if (session->options.mode == MODE_SAMPLE) {
        bool inessential[MAX_FUNCTIONS];

        for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
            inessential[function] = !selection__is_essential(&session->options, function);
        probe_set__take_off(mpi->probes, inessential, NULL);
    }
    if (!coverage__widen(tracee, error))
        return false;
    tracee->process->probed_ns = clock__now_ns();
    return true;
}

void mpi_probes__close(struct tracee *tracee)
{
    g_autofree struct mpi_probes *mpi = g_steal_pointer(&tracee->mpi_probes);

    if (!mpi)
        return;
    probe_set__free(mpi->probes);
    g_ptr_array_unref(mpi->bindings);
}
