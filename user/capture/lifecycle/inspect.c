#include "capture/lifecycle/inspect.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/agent/offer.h"
#include "capture/budget/governor.h"
#include "capture/collect/buffer_check.h"
#include "capture/files/system_calls.h"
#include "capture/lifecycle/translators.h"
#include "capture/probes/coverage.h"
#include "capture/probes/markers.h"
#include "capture/probes/pairs.h"
#include "capture/probes/reloads.h"
#include "capture/profile/profiler.h"
#include "capture/sample/sampler.h"
#include "capture/state/code_roles.h"
#include "capture/state/untraced.h"
#include "capture/state/usage.h"
#include "os/procfs.h"

/* Beyond what it needs at once, a process that keeps mapping code gets this share of the time. */
#define RESCAN_SHARE 10
#define GATE_GRACE_NS SECOND_NS
#define INIT_POLL_NS MILLISECOND_NS

static void note_failure(struct tracee *tracee, GError **error)
{
    if (*error)
        record__add_note(tracee->job->record, "Some calls are not counted: %s.", (*error)->message);
    g_clear_error(error);
}

static void probe_new_modules(struct tracee *tracee)
{
    g_autoptr(GPtrArray) modules =
        module_set__add_mapped(&tracee->inspection.examined, tracee->space);
    g_autoptr(GError) error = NULL;

    if (modules->len && !coverage__widen(tracee, &error))
        note_failure(tracee, &error);
    FOR_EACH (struct module, module, modules) {
        pairs__probe(tracee, module);
        if (code_roles__of_module(tracee, module) == CODE_WRAPPER)
            coverage__add_bindings(tracee, module, &error);
        note_failure(tracee, &error);
    }
}

void inspect__discover(struct tracee *tracee)
{
    struct mpi_layout layout;
    g_autoptr(GError) error = NULL;

    library__discover(tracee->library, tracee->space, &layout, &tracee->world, &error);
    tracee->process->layout = layout;
    tracee->inspection.discovered = true;
    tracee->inspection.layout_problem = error ? g_intern_string(error->message) : NULL;
    tracee->inspection.cpus = usage__cpu_list(tracee->pid);
    profiler__start(tracee);
    coverage__mark_hooked(tracee);
    system_calls__watch(tracee);
    offer__update(tracee);
    if (tracee->agent)
        __atomic_fetch_add(&tracee->agent->segment->orders.discoveries, 1, __ATOMIC_RELEASE);
    if (tracee->inspection.scheduling_before.known)
        return;
    tracee->inspection.scheduling_before = usage__scheduling(tracee->pid, &tracee->process->usage);
    tracee->inspection.cost_before_ns = governor__call_cost_ns(tracee);
}

/* Opens the measured time of a rank whose MPI_Init was not seen. */
static void start_late(struct tracee *tracee, enum init_state state)
{
    struct process *process = tracee->process;

    tracee->from_start = false;
    inspect__discover(tracee);
    process->world_open =
        tracee->world.size > 0 || state != INIT_DONE || tracee->inspection.layout_problem;
    process->sessions = !process->world_open;
    /* It may be inside a call that no probe saw begin. */
    sampler__start(tracee);
    process->start_is_assumed = true;
    if (!__atomic_compare_exchange_n(&process->start_ns, &(u64){0}, clock__now_ns(), false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        process->start_is_assumed = false;
}

static void check_init(struct tracee *tracee)
{
    enum init_state state = library__init_state(tracee->library, tracee->space);

    /* One that waited for its probes may yet have given up before they came. */
    if (!tracee->process->began_init &&
        (state == INIT_DONE || (state == INIT_UNKNOWN && !tracee->from_start)))
        start_late(tracee, state);
}

/* The basic programs cannot hold a rank at the end of MPI_Init, so this tries to be there before.
 */
static void discover_early(struct tracee *tracee)
{
    struct mpi_layout layout;
    struct world world;

    if (tracee->process->began_init)
        system_calls__watch(tracee);
    if (!tracee->process->layout.world_size &&
        library__discover_early(tracee->library, tracee->space, &layout, &world))
        tracee->process->layout = layout;
}

static u64 read_code_pages(pid_t pid)
{
    g_autofree char *status = procfs__read(pid, "status");

    return (procfs__number(status, "VmExe") + procfs__number(status, "VmLib")) * 1024 /
           getpagesize();
}

static void rescan(struct tracee *tracee)
{
    if (untraced__refresh(tracee->session, tracee->pid, tracee->space))
        return;
    code_roles__publish(tracee);
    reloads__follow(tracee);
    if (tracee->mpi_probes)
        probe_new_modules(tracee);
    pairs__check(tracee);
    if (tracee->library || !translators__is_at_work(tracee->pid, tracee->space))
        markers__probe(tracee);
    if (!tracee->library) {
        tracee->inspection.cpus = usage__cpu_list(tracee->pid) ?: tracee->inspection.cpus;
    } else if (!tracee->inspection.discovered) {
        struct mpi_layout layout;

        library__read_constants(tracee->library, tracee->space, &layout);
        if (!tracee->process->layout.world_size)
            tracee->process->layout = layout;
        if (!tracee->by_agent)
            check_init(tracee);
    }
    offer__update(tracee);
    buffer_check__rescan(tracee);
}

void inspect__rescan(struct tracee *tracee)
{
    u64 began_ns = clock__now_ns(), code_pages = read_code_pages(tracee->pid);

    tracee->process->needs_rescan = false;
    rescan(tracee);
    tracee->process->code_pages = code_pages;
    tracee->inspection.next_rescan_ns = began_ns + (clock__now_ns() - began_ns) * RESCAN_SHARE;
}

void inspect__rescan_waiting(struct tracee *tracee)
{
    tracee->inspection.new_code_waits = true;
    inspect__rescan(tracee);
    tracee->inspection.new_code_waits = false;
}

void inspect__note_mapping(struct tracee *tracee)
{
    if (tracee->process->refuses_holds)
        record__add_note(tracee->job->record,
                         "A rank loaded libraries so often that the budget did not let it wait for "
                         "the tracer. Calls from them of functions not yet probed may be missing.");
    /* If the code matters, the agent will bring the process to the gate before it has run. */
    if (tracee->has_agent && !tracee->process->needs_rescan)
        tracee->inspection.next_rescan_ns = clock__now_ns() + GATE_GRACE_NS;
    tracee->process->needs_rescan = true;
}

/* Without BPF, a thread that comes and goes between two looks is missed. */
static void count_threads(struct tracee *tracee)
{
    g_autofree char *status = tracee->library ? procfs__read(tracee->pid, "status") : NULL;
    u32 threads = status ? procfs__number(status, "Threads") : 0;

    tracee->process->peak_threads =
        MAX(tracee->process->peak_threads, MAX(threads, tracee->process->peak_mpi_threads));
}

static void rescan_in_turn(void *subject, void *unused G_GNUC_UNUSED)
{
    struct tracee *tracee = subject;

    tracee->inspection.awaits_turn = false;
    if (tracee->process->needs_rescan && !tracee->exited)
        inspect__rescan(tracee);
}

u64 inspect__tick(struct tracee *tracee, u64 now_ns)
{
    const struct process *process = tracee->process;
    bool is_starting = tracee->library && !tracee->inspection.discovered;

    if (tracee->exited || tracee->left_ns)
        return UINT64_MAX;
    if (!kernel__has_bpf(tracee->session->kernel)) {
        count_threads(tracee);
        return UINT64_MAX;
    }
    /* MPI_Init loads plug-ins, which may need probes while the rank is held at its end. */
    if (is_starting && process->began_init)
        links__expect_attach();
    if (process->has_unseen_exits)
        sampler__start(tracee);
    if (is_starting && tracee->session->kernel->lacks &&
        now_ns < process->probed_ns + 2 * tracee->session->kernel->state->hold_limit_ns) {
        discover_early(tracee);
        return INIT_POLL_NS;
    }
    if (!process->needs_rescan || tracee->inspection.awaits_turn ||
        (is_starting && process->began_init))
        return UINT64_MAX;
    if (now_ns < tracee->inspection.next_rescan_ns)
        return tracee->inspection.next_rescan_ns - now_ns;
    tracee->inspection.awaits_turn = true;
    session__do_in_turn(tracee->session, tracee->identity.uid,
                        (struct turn){.take = rescan_in_turn, .subject = tracee});
    return UINT64_MAX;
}
