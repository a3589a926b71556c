#include "capture/lifecycle/teardown.h"

#include "capture/agent/mirror.h"
#include "capture/collect/buffer_check.h"
#include "capture/collect/epoch_totals.h"
#include "capture/collect/queues.h"
#include "capture/collect/trace.h"
#include "capture/harvest/variables.h"
#include "capture/kernel/task_counters.h"
#include "capture/lifecycle/recent_files.h"
#include "capture/probes/coverage.h"
#include "capture/probes/markers.h"
#include "capture/probes/pairs.h"
#include "capture/probes/reloads.h"
#include "capture/profile/profiler.h"
#include "capture/sample/sampler.h"
#include "capture/state/python_places.h"
#include "capture/state/slots.h"
#include "capture/where/stalls.h"
#include "os/exit_notifier.h"

void tracee__detach(struct tracee *tracee)
{
    variables__withdraw(tracee);
    sampler__stop(tracee);
    profiler__stop(tracee);
    task_counters__stop(tracee->task_counters);
    coverage__close(tracee);
    buffer_check__detach(tracee);
    markers__detach(tracee);
    reloads__detach(tracee);
    pairs__detach(tracee);
}

void tracee__free_all(struct session *session, const GPtrArray *tracees)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();

    FOR_EACH (struct tracee, tracee, tracees) {
        g_clear_pointer(&tracee->exit_notifier, exit_notifier__free);
        turns__cancel(session->turns, tracee);
        tracee__detach(tracee);
        if (tracee->job)
            g_ptr_array_remove(tracee->job->tracees, tracee);
        if (tracee->process) {
            slots__unbind(session, tracee->pid, tracee->process);
            g_ptr_array_add(processes, tracee->process);
        }
        g_ptr_array_remove(session->tracees, tracee);
        trace__forget_agent(tracee);
        mirror__release(tracee);
        agent_link__close(tracee);
        sampler__forget(tracee);
        profiler__forget(tracee);
        queues__forget(tracee);
        stalls__forget(tracee);
        buffer_check__forget(tracee);
        task_counters__free(tracee->task_counters);
        epoch_totals__free(tracee->epoch_totals);
        g_clear_pointer(&tracee->earlier_files, g_hash_table_unref);
        g_free(tracee->governed);
        g_clear_pointer(&tracee->io, fclose);
        g_free(tracee->last_usage);
        g_free(tracee->pairs);
        module_set__clear(&tracee->inspection.examined);
        module__free(tracee->library);
        recent_files__keep_all(tracee->space);
        python_places__free(tracee);
        space__free(tracee->space);
        g_free(tracee);
    }
    slots__release(session, processes);
}

void tracee__free(struct tracee *tracee)
{
    g_autoptr(GPtrArray) only = g_ptr_array_new();

    g_ptr_array_add(only, tracee);
    tracee__free_all(tracee->session, only);
}
