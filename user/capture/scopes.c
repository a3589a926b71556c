#include "capture/scopes.h"

#include "base/clock.h"
#include "capture/coverage.h"
#include "capture/selection.h"
#include "capture/switches.h"

bool scopes__open(struct tracee *tracee, GError **error)
{
    const struct session *session = tracee->session;
    struct scope *scope = tracee->scope = g_new0(struct scope, 1);

    scope->probes = probe_set__new(session->kernel, tracee->pid);
    scope->bindings = g_ptr_array_new_with_free_func((GDestroyNotify)module__free);
    if (session->options.mode == MODE_SAMPLE) {
        bool inessential[MAX_FUNCTIONS];

        for (unsigned function = 0; function < MAX_FUNCTIONS; function++)
            inessential[function] = !selection__is_essential(&session->options, function);
        probe_set__take_off(scope->probes, inessential, NULL);
    }
    if (!coverage__widen(tracee, error))
        return false;
    tracee->process->probed_ns = clock__now_ns();
    return true;
}

void scopes__close(struct tracee *tracee)
{
    g_autofree struct scope *scope = g_steal_pointer(&tracee->scope);

    if (!scope)
        return;
    probe_set__free(scope->probes);
    g_ptr_array_unref(scope->bindings);
}
