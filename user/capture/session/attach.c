/* Finds the ranks of a job that is already running. */
#include "base/log.h"
#include "capture/launch/launchers.h"
#include "capture/lifecycle/tracee.h"
#include "capture/lifecycle/translators.h"
#include "capture/session/slurm.h"
#include "capture/state/slots.h"
#include "capture/state/untraced.h"
#include "os/procfs.h"

static bool find_rank(struct session *session, pid_t pid, bool with_children, GArray *adoptions)
{
    struct adoption adoption = {.pid = pid, .with_children = with_children};

    if (!slots__may_trace(session, pid))
        return false;
    for (guint i = 0; i < adoptions->len; i++) {
        if (g_array_index(adoptions, struct adoption, i).pid == pid)
            return true;
    }
    adoption.space = space__new(pid);
    if (!untraced__refresh(session, pid, adoption.space))
        adoption.library = tracee__find_library(adoption.space);
    if (adoption.library)
        g_array_append_val(adoptions, adoption);
    else
        space__free(adoption.space);
    return adoption.library != NULL;
}

static bool find_ranks_of_tasks(struct session *session, const GArray *tasks, GArray *adoptions);

// NOLINTBEGIN(misc-no-recursion): each task is entered once

static bool find_ranks_below(struct session *session, pid_t launcher, GArray *adoptions)
{
    g_autoptr(GArray) before = procfs__family(launcher);
    bool found = false;

    /* From here on the kernel follows their forks; a second listing has any made meanwhile. */
    for (guint i = 0; i < before->len; i++)
        slots__bind(session, g_array_index(before, pid_t, i), NULL, true);

    g_autoptr(GArray) family = procfs__family(launcher);

    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        g_autofree char *name = procfs__read(pid, "comm");

        if (!slots__may_trace(session, pid))
            continue;
        slots__bind(session, pid, NULL, true);
        /* A launcher that has yet to start its ranks is worth waiting for. */
        found |=
            (i && find_rank(session, pid, true, adoptions)) || (name && launchers__include(name));
        if (!g_strcmp0(name, "srun\n")) {
            g_autoptr(GArray) tasks = slurm__tasks_of_srun(pid);

            found |= find_ranks_of_tasks(session, tasks, adoptions);
        }
    }
    return found;
}

/* A task that has yet to start MPI is worth waiting for. */
static bool find_ranks_of_tasks(struct session *session, const GArray *tasks, GArray *adoptions)
{
    for (guint i = 0; i < tasks->len; i++) {
        pid_t task = g_array_index(tasks, pid_t, i);

        if (!slots__is_in_job(session, task) && !find_rank(session, task, true, adoptions))
            find_ranks_below(session, task, adoptions);
    }
    return tasks->len > 0;
}

// NOLINTEND(misc-no-recursion)

static bool find_ranks(struct session *session, pid_t pid, GArray *adoptions, GError **error)
{
    g_autofree char *name = procfs__read(pid, "comm");

    if (!name)
        return fail(error, "there is no process %d; find the job's with ps or pgrep", pid);
    if (!slots__may_trace(session, pid))
        return fail(error, "process %d is not yours to debug, so tracing it takes sudo", pid);
    return find_rank(session, pid, false, adoptions) || find_ranks_below(session, pid, adoptions) ||
           fail(error,
                "process %d (%s) is not an MPI process, and has none below it on this node; give "
                "the PID of a rank or of its launcher (a static program needs its symbols)",
                pid, g_strchomp(name));
}

/* If attached is false already, it only frees them. Fails if no rank can bear probes. */
static bool adopt_all(struct session *session, GArray *adoptions, bool attached, GError **error)
{
    guint refused = 0;

    for (guint i = 0; i < adoptions->len; i++) {
        struct adoption *adoption = &g_array_index(adoptions, struct adoption, i);
        g_autoptr(GError) refusal = NULL;

        adoption->local_ranks = (s32)adoptions->len;
        if (attached && translators__is_at_work(adoption->pid, adoption->space) &&
            ++refused < adoptions->len) {
            translators__refuse(adoption->pid, &refusal);
            untraced__note(session, adoption->pid, refusal);
        }
        if (attached && !refusal)
            attached = tracee__adopt(session, adoption, error) != NULL;
        else
            space__free(adoption->space);
    }
    return attached;
}

bool session__attach(struct session *session, const GArray *pids, GError **error)
{
    g_autoptr(GArray) adoptions = g_array_new(FALSE, FALSE, sizeof(struct adoption));
    bool found = true;

    for (guint i = 0; found && i < pids->len; i++)
        found = find_ranks(session, g_array_index(pids, pid_t, i), adoptions, error);
    return adopt_all(session, adoptions, found, error);
}

bool session__attach_slurm_job(struct session *session, const char *id, GError **error)
{
    g_autoptr(GArray) adoptions = g_array_new(FALSE, FALSE, sizeof(struct adoption));

    session->slurm_job = g_intern_string(id);
    session->kernel->state->follows_daemons = true;

    g_autoptr(GArray) tasks = slurm__tasks_of_job(id);

    find_ranks_of_tasks(session, tasks, adoptions);
    return adopt_all(session, adoptions, true, error);
}
