/* Finds the ranks of a job that is already running. */
#include "base/log.h"
#include "capture/procfs.h"
#include "capture/slots.h"
#include "capture/tracee.h"

static bool find_rank(pid_t pid, bool with_children, GArray *adoptions)
{
    struct adoption adoption = {.pid = pid, .with_children = with_children};

    for (guint i = 0; i < adoptions->len; i++) {
        if (g_array_index(adoptions, struct adoption, i).pid == pid)
            return true;
    }
    adoption.space = space__new(pid);
    if (!space__refresh(adoption.space))
        adoption.library = tracee__find_library(adoption.space);
    if (adoption.library)
        g_array_append_val(adoptions, adoption);
    else
        space__free(adoption.space);
    return adoption.library != NULL;
}

static bool is_launcher(const char *name)
{
    static const char *const prefixes[] = {"mpirun", "mpiexec", "orterun", "prterun",
                                           "orted",  "prted",   "hydra_"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}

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

        slots__bind(session, pid, NULL, true);
        /* A launcher that has yet to start its ranks is worth waiting for. */
        found |= (i && find_rank(pid, true, adoptions)) || (name && is_launcher(name));
    }
    return found;
}

static bool find_ranks(struct session *session, pid_t pid, GArray *adoptions, GError **error)
{
    g_autofree char *name = procfs__read(pid, "comm");

    if (!name)
        return fail(error, "there is no process %d; find the job's with ps or pgrep", pid);
    return find_rank(pid, false, adoptions) || find_ranks_below(session, pid, adoptions) ||
           fail(error,
                "process %d (%s) is not an MPI process, and has none below it on this node; give "
                "the PID of a rank or of its launcher (a static program needs its symbols)",
                pid, g_strchomp(name));
}

bool session__attach(struct session *session, const GArray *pids, GError **error)
{
    g_autoptr(GArray) adoptions = g_array_new(FALSE, FALSE, sizeof(struct adoption));
    bool attached = true;

    for (guint i = 0; attached && i < pids->len; i++)
        attached = find_ranks(session, g_array_index(pids, pid_t, i), adoptions, error);
    for (guint i = 0; i < adoptions->len; i++) {
        struct adoption *adoption = &g_array_index(adoptions, struct adoption, i);

        adoption->company = (s32)adoptions->len;
        if (attached)
            attached = tracee__adopt(session, adoption, error) != NULL;
        else
            space__free(adoption->space);
    }
    return attached;
}
