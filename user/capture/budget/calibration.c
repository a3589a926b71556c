#include "capture/budget/calibration.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/saturating.h"
#include "capture/links/closer.h"
#include "capture/state/slots.h"
#include "os/procfs.h"

#define BATCHES 5
#define CALLS_PER_BATCH 16
#define REPEAT_INTERVAL_NS SECOND_NS
/* The machine's speed changes, and the more hits there are, the more that matters. */
#define REPEAT_AFTER_HITS 10000

struct calibration {
    struct probe_set *probes;
    struct process *process;
    u64 next_ns, hit_count;
};

static int compare_u64(const void *left, const void *right)
{
    return (*(const u64 *)left > *(const u64 *)right) - (*(const u64 *)left < *(const u64 *)right);
}

struct timing {
    u64 whole_ns, measured_ns; /* as the caller sees a call, and as the probes do */
};

/* The median of several batches, since any one may be interrupted. */
static struct timing time_call(const struct process *process, void (*function)(void), int calls)
{
    struct timing batches[BATCHES];

    for (int batch = 0; batch < BATCHES; batch++) {
        u64 measured_ns = __atomic_load_n(&process->mpi_ns, __ATOMIC_RELAXED);
        u64 began_ns = clock__now_ns();

        for (int call = 0; call < calls; call++)
            function();
        batches[batch] = (struct timing){
            (clock__now_ns() - began_ns) / calls,
            (__atomic_load_n(&process->mpi_ns, __ATOMIC_RELAXED) - measured_ns) / calls};
    }
    qsort(batches, BATCHES, sizeof(batches[0]), compare_u64);
    return batches[BATCHES / 2];
}

static void blend(u32 *cost_ns, u64 measured_ns)
{
    *cost_ns = *cost_ns ? (3ULL * *cost_ns + measured_ns) / 4 : measured_ns;
}

static void measure(const struct process *process, struct probe_costs *costs)
{
    u64 trap_ns = time_call(process, calibration_trap, CALLS_PER_BATCH).whole_ns;
    struct timing call = time_call(process, calibration_call, CALLS_PER_BATCH);
    u64 stepped_ns = time_call(process, calibration_step, 2).whole_ns;

    blend(&costs->call_ns, call.whole_ns);
    blend(&costs->inside_ns, call.measured_ns);
    blend(&costs->trap_ns, trap_ns);
    blend(&costs->step_ns, less(stepped_ns, trap_ns));
}

static bool probe_own_functions(struct probe_set *set, struct space *space, GError **error)
{
    const u64 addresses[] = {(uintptr_t)calibration_call, (uintptr_t)calibration_call_exit,
                             (uintptr_t)calibration_trap, (uintptr_t)calibration_step};
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    const struct mapping *mapping =
        space__refresh(space) ? NULL : space__mapping_at(space, addresses[0]);

    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        struct probe probe = {
            .cookie = {.function = CALIBRATION_FUNCTION, .condition = CONDITION_ALWAYS},
            .is_exit = i > 0};

        if (!mapping ||
            module__file_offset(mapping->module, addresses[i] - mapping->bias, &probe.file_offset))
            return fail(error, "cannot read mpitrace's own program through /proc/self/map_files");
        g_array_append_val(probes, probe);
    }
    return probe_set__add(set, mapping->module, probes, error);
}

static bool calibrate(struct session *session, GError **error)
{
    struct process *process = slots__take(session, geteuid());
    struct space *space = space__new(getpid());
    bool probed;

    session->calibration = g_new0(struct calibration, 1);
    session->calibration->probes = probe_set__new(session->kernel, getpid());
    session->calibration->process = process;
    process->refuses_holds = true;
    process->start_ns = clock__now_ns();
    slots__bind(session, getpid(), process, false);
    probed = probe_own_functions(session->calibration->probes, space, error);
    space__free(space);
    if (!probed)
        return false;
    measure(process, &session->costs);
    log__debug("a probed call costs %u ns (%u ns within its time), a further hit %u ns, and "
               "a single step %u ns",
               session->costs.call_ns, session->costs.inside_ns, session->costs.trap_ns,
               session->costs.step_ns);
    return process->hit_count ||
           fail(error, "probes attach but do not fire here, so nothing could be measured");
}

bool calibration__start(struct session *session, GError **error)
{
    return kernel__await_call_programs(session->kernel, error) && calibrate(session, error);
}

/* On a small node, the verifier's threads have kept the launcher from a CPU. */
static void own_up_to_crowding(struct session *session)
{
    struct schedstat launcher;

    FOR_EACH_ELEMENT (pid_t, pid, session->commands) {
        if (!procfs__schedstat(*pid, *pid, &launcher))
            session->start_delay_ns += launcher.runnable_ns;
    }
}

void calibration__catch_up(struct session *session)
{
    g_autoptr(GError) refusal = NULL;

    if (!session->calibration_is_due)
        return;
    session->calibration_is_due = false;
    own_up_to_crowding(session);
    if (calibration__start(session, &refusal))
        return;

    g_autofree char *note = g_strdup_printf(AGENT_ALONE_FORMAT, refusal->message);

    calibration__stop(session);
    session->costs = (struct probe_costs){0};
    session->options.recorder = RECORDER_AGENT;
    session->options.without_bpf = g_intern_string(note);
}

void calibration__tick(struct session *session, u64 now_ns)
{
    struct calibration *calibration = session->calibration;
    u64 hit_count = 0;

    /* There a held thread also locks its CPU's buffer, which every classic uprobe needs. */
    if (!calibration || (session->kernel->state->holds_lock_probes && links__are_classic()))
        return;
    FOR_EACH (struct tracee, tracee, session->tracees)
        hit_count = MAX(hit_count, tracee->process->hit_count);
    if (now_ns < calibration->next_ns && hit_count - calibration->hit_count < REPEAT_AFTER_HITS)
        return;
    measure(calibration->process, &session->costs);
    calibration->next_ns = now_ns + REPEAT_INTERVAL_NS;
    calibration->hit_count = hit_count;
}

void calibration__stop(struct session *session)
{
    closer__park(true);
    if (session->calibration)
        probe_set__free(session->calibration->probes);
    closer__park(false);
    g_clear_pointer(&session->calibration, g_free);
}
