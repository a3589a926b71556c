#include "capture/state/resource_limits.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/log.h"
#include "capture/lifecycle/tracee.h"

#define MAX_REMEMBERED 4096

bool resource_limits__raise_limits(GError **error)
{
    static const struct {
        int resource;
        rlim_t least, unit;
        const char *name, *option;
    } limits[] = {
        {RLIMIT_NOFILE, 256, 1, "open files", "-n"},
        {RLIMIT_AS, 262144, 1024, "KiB of address space", "-v"},
        {RLIMIT_DATA, 131072, 1024, "KiB of data", "-d"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct rlimit limit = {0};

        getrlimit(limits[i].resource, &limit);
        limit.rlim_cur = limit.rlim_max;
        setrlimit(limits[i].resource, &limit);
        if (limit.rlim_max / limits[i].unit < limits[i].least)
            return fail(
                error, "tracing needs %lu %s, and the hard limit is %lu; raise it with ulimit %s",
                limits[i].least, limits[i].name, limit.rlim_max / limits[i].unit, limits[i].option);
    }
    return true;
}

/* A process brings an event for each file that it maps. Takes the key over. */
static bool is_news(struct session *session, char *key)
{
    if (g_hash_table_size(session->shortfalls) >= MAX_REMEMBERED)
        g_hash_table_remove_all(session->shortfalls);
    return g_hash_table_add(session->shortfalls, key);
}

void resource_limits__note_untraced(struct session *session, pid_t pid, const GError *cause)
{
    struct identity identity;

    if (!is_news(session, g_strdup_printf("%d", pid)))
        return;
    session->untraced_processes++;
    if (g_hash_table_size(session->untraced_causes) >= MAX_REMEMBERED)
        g_hash_table_remove_all(session->untraced_causes);
    if (!launcher__identify(pid, &identity))
        g_hash_table_insert(session->untraced_causes, (char *)identity.job_key,
                            g_strdup(cause->message));
    log__warning("%s", cause->message);
}

void resource_limits__explain(const struct session *session, struct record *record)
{
    GHashTableIter causes;
    const char *job_key, *cause;

    g_hash_table_iter_init(&causes, session->untraced_causes);
    while (g_hash_table_iter_next(&causes, (gpointer *)&job_key, (gpointer *)&cause)) {
        if (job_key == record->job_key || record->serial)
            record__add_note(record, "A rank is missing: %s.", cause);
    }
}

static const char *remedy_for(int status, bool is_file)
{
    if (status == -EMFILE)
        return "; raise the limit with ulimit -n";
    if (status == -EACCES && !is_file)
        return "; another user's process takes CAP_DAC_READ_SEARCH";
    if (status == -EACCES)
        return "; on FUSE, mount it with allow_other or set the fuse module's "
               "allow_sys_admin_access";
    return "";
}

int resource_limits__refresh(struct session *session, pid_t pid, struct space *space)
{
    int status = space__refresh(space), cause = status;
    const char *file = status ? "the list of mappings" : space__unreadable_file(space, &cause);
    struct tracee *tracee = tracee__find(session, pid);

    if (!file || status == -ESRCH)
        return status;
    if (tracee)
        record__add_note(tracee->job->record,
                         "Calls, bytes or source lines of a process may be missing: %s could not "
                         "be read (%s).",
                         file, g_strerror(-cause));
    if (is_news(session, status ? g_strdup_printf("%d %s", pid, file) : g_strdup(file)))
        log__warning("process %d may go untraced: cannot read %s: %s%s", pid, file,
                     g_strerror(-cause), remedy_for(cause, !status));
    return status;
}
