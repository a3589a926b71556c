#include "capture/filters.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/hazards.h"
#include "capture/procfs.h"
#include "capture/returns.h"
#include "capture/switches.h"

#define POLL_US 1000

/* Each thread has filters of its own. */
static bool has_filter(pid_t pid)
{
    g_autoptr(GArray) threads = procfs__threads(pid);

    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *status = procfs__read(g_array_index(threads, pid_t, i), "status");

        if (procfs__number(status, "Seccomp"))
            return true;
    }
    return false;
}

bool filters__start(struct session *session, GError **error)
{
    if (!session->kernel->filters_see_returns)
        return true;
    /* The tracer measures the cost of a probe on itself. */
    if (has_filter(getpid()) && hazards__own_filter_refuses_returns())
        return fail(error, "on this kernel, the seccomp filter that mpitrace runs under would kill "
                           "it; allow the uretprobe system call, or update the kernel");
    return kernel__watch_filters(session->kernel) ||
           fail(error, "cannot watch for seccomp filters: %s", g_strerror(errno));
}

bool filters__forbid_returns(const struct tracee *tracee)
{
    return tracee->process->filtered ||
           (tracee->session->kernel->filters_see_returns && has_filter(tracee->pid));
}

static void wait_a_moment(void *unused)
{
    (void)unused;
    g_usleep(POLL_US);
}

static void remove_return_probes(struct tracee *tracee)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    bool all[MAX_FUNCTIONS];

    memset(all, true, sizeof(all));
    tracee->scope->abandoned = true;
    switches__take_off(tracee->scope, all, NULL);
    g_clear_pointer(&tracee->pair_probes, probe_set__free);
    memset(tracee->covered + FIRST_PAIR_FUNCTION, false, 2 * MAX_PAIRS);
    while (links__are_closing())
        wait_a_moment(NULL);
    g_hash_table_add(pids, GINT_TO_POINTER(tracee->pid));
    returns__restore_abandoned(kernel__program_fd(tracee->session->kernel, "list_returns"), pids,
                               wait_a_moment, NULL);
}

/* At the usual place, the return probe of any other rank would apply to this one too. */
static void watch_for_finalize(struct tracee *tracee)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    const struct symbol *finalize = module__find_symbol(tracee->library, "PMPI_Finalize");
    struct probe probe = {0};

    if (!finalize || module__second_probe_point(tracee->library, finalize, &probe.file_offset))
        return;
    g_array_append_val(probes, probe);
    tracee->finalize_link =
        links__attach(kernel__program_fd(tracee->session->kernel, "on_finalize"), false,
                      module__fd(tracee->library), probes, tracee->pid);
}

void filters__spare(struct tracee *tracee)
{
    struct process *process = tracee->process;

    if (!tracee->scope || !tracee->job || process->filtered)
        return;
    remove_return_probes(tracee);
    watch_for_finalize(tracee);
    process->filtered = true;
    /* No probe will see MPI_Init return, so the library's memory must show it. */
    if (!process->start_ns) {
        tracee->from_start = false;
        process->needs_look = true;
    }
    record__add_note(tracee->job->record,
                     "Ranks under a seccomp filter were only sampled: on this kernel, a return "
                     "probe could have killed them. A kernel update mends that.");
}

void filters__detach(struct tracee *tracee)
{
    if (tracee->finalize_link > 0)
        links__close_later(tracee->finalize_link);
    tracee->finalize_link = 0;
}
