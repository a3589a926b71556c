#include "capture/guards.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "capture/guardian.h"
#include "capture/procfs.h"
#include "capture/slots.h"
#include "capture/tracee.h"

/* Those of one process. */
struct guards {
    struct session *session;
    pid_t pid;
    struct module_set seen;
    GArray *links;    /* int */
    guint links_kept; /* by the guardian too */
    unsigned imports; /* the escapes in libc that are guarded */
    bool may_escape;  /* it has the means to throw or to switch contexts */
    int pidfd;        /* only while it is a mere neighbor */
    guint exit_watch;
};

/* The kernel copes with longjmp by itself. */
static const char *const escapes[] = {
    "swapcontext",          "setcontext",        "_Unwind_RaiseException",
    "_Unwind_ForcedUnwind", "_Unwind_Backtrace",
};
/* Probing libc touches every process on the node, so its functions wait until one is imported. */
#define IN_LIBC 0x3U

/* Each of these sets has a bit for each escape. */
static unsigned defined_escapes(struct module *module)
{
    unsigned set = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        set |= (module__find_symbol(module, escapes[i]) != NULL) << i;
    return module__is_program(module) ? set : set & ~IN_LIBC;
}

static unsigned imported_escapes(struct module *module)
{
    unsigned set = 0;

    for (size_t i = 0; IN_LIBC >> i; i++)
        set |= module__imports(module, escapes[i]) << i;
    return set;
}

static unsigned can_throw(struct module *module)
{
    return module__find_symbol(module, "__cxa_throw") != NULL;
}

/* Returns 0 or a negative errno. */
static int guard(struct guards *guards, struct module *module, unsigned set)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));

    for (size_t i = 0; set >> i; i++) {
        if (set >> i & 1)
            probes__append(probes, module, escapes[i], GUARD_FUNCTION);
    }
    if (!probes->len)
        return 0;

    int link = links__attach(kernel__program_fd(guards->session->kernel, "on_escape"), false,
                             module__fd(module), probes, guards->pid);

    if (link >= 0)
        g_array_append_val(guards->links, link);
    return MIN(link, 0);
}

/* Returns 0 or the last negative errno. */
static int update(struct guards *guards, struct space *space)
{
    g_autoptr(GPtrArray) modules = module_set__add_mapped(&guards->seen, space);
    unsigned wanted = 0;
    int status = 0;

    FOR_EACH (struct module, module, modules) {
        status = guard(guards, module, module__ask_once(module, defined_escapes)) ?: status;
        wanted |= module__ask_once(module, imported_escapes) & ~guards->imports;
        guards->may_escape |= wanted || module__ask_once(module, can_throw);
    }
    for (size_t i = 0; wanted >> i; i++) {
        const struct mapping *owner =
            wanted >> i & 1 ? space__mapping_at(space, space__lookup(space, escapes[i])) : NULL;

        if (owner)
            status = guard(guards, owner->module, 1U << i) ?: status;
    }
    guards->imports |= wanted;
    while (guards->may_escape && guards->links_kept < guards->links->len)
        guardian__keep(guards->session->guardian, guards->pid,
                       g_array_index(guards->links, int, guards->links_kept++));
    return status;
}

static struct guards *new_guards(struct session *session, pid_t pid)
{
    struct guards *guards = g_new(struct guards, 1);

    *guards = (struct guards){session, pid, .links = g_array_new(FALSE, FALSE, sizeof(int))};
    return guards;
}

/* The guardian's copies of the links stay. */
static void free_guards(struct guards *guards)
{
    links__close_all_later(guards->links);
    g_array_unref(guards->links);
    module_set__clear(&guards->seen);
    g_free(guards);
}

static void release(struct guards *guards)
{
    if (guards->links_kept)
        guardian__release(guards->session->guardian, guards->pid);
    free_guards(guards);
}

static struct guards *take_from_neighbors(struct guards *guards)
{
    g_source_remove(guards->exit_watch);
    close(guards->pidfd);
    g_hash_table_remove(guards->session->neighbors, GINT_TO_POINTER(guards->pid));
    return guards;
}

static gboolean on_exit_of_neighbor(int pidfd, GIOCondition condition, gpointer guards)
{
    (void)pidfd, (void)condition;
    release(take_from_neighbors(guards));
    return G_SOURCE_REMOVE;
}

void guards__update(struct tracee *tracee)
{
    struct session *session = tracee->session;
    struct guards *early = g_hash_table_lookup(session->neighbors, GINT_TO_POINTER(tracee->pid));
    int status;

    if (session->options.mode == MODE_SAMPLE || !tracee->library ||
        (tracee->scope && tracee->scope->abandoned))
        return;
    if (!tracee->guards)
        tracee->guards = early ? take_from_neighbors(early) : new_guards(session, tracee->pid);
    /* A static program may have any runtime, and no symbol to show it. */
    tracee->guards->may_escape |= module__is_program(tracee->library);
    status = update(tracee->guards, tracee->space);
    if (status && status != -ESRCH && tracee->job)
        record__add_note(tracee->job->record,
                         "An exception thrown out of an MPI callback would have aborted the job: "
                         "the guard against that could not be attached (%s).",
                         g_strerror(-status));
}

static void add_to_neighbor(struct session *session, pid_t pid, const struct module *library)
{
    struct space *space = space__new(pid);
    bool has_library = !space__refresh(space) && tracee__find_library(space) == library;
    int pidfd = has_library ? pidfd_open(pid, 0) : -1;

    if (pidfd >= 0) {
        struct guards *guards = new_guards(session, pid);

        guards->pidfd = pidfd;
        guards->exit_watch = g_unix_fd_add(pidfd, G_IO_IN, on_exit_of_neighbor, guards);
        g_hash_table_insert(session->neighbors, GINT_TO_POINTER(pid), guards);
        update(guards, space);
    }
    space__free(space);
}

void guards__add_to_neighbors(struct tracee *tracee)
{
    struct session *session = tracee->session;
    struct stat file;

    if (session->options.mode == MODE_SAMPLE || fstat(module__fd(tracee->library), &file))
        return;

    g_autoptr(GArray) pids = procfs__processes();
    g_autofree char *inode = g_strdup_printf(" %ju ", (uintmax_t)file.st_ino);

    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);

        /* The rest of a job that is starting is stopped for its own probes. */
        if (tracee__find(session, pid) || (tracee->from_start && slots__is_in_job(session, pid)) ||
            g_hash_table_contains(session->neighbors, GINT_TO_POINTER(pid)))
            continue;

        g_autofree char *maps = procfs__read(pid, "maps");

        if (maps && strstr(maps, inode))
            add_to_neighbor(session, pid, tracee->library);
    }
}

bool guards__are_on(const struct tracee *tracee)
{
    return tracee->guards && tracee->guards->links->len;
}

void guards__drop(struct tracee *tracee)
{
    /* As the tracer leaves, its return probes are still coming off. */
    if (tracee->session->kernel->state->gone)
        g_clear_pointer(&tracee->guards, free_guards);
    else
        g_clear_pointer(&tracee->guards, release);
}

void guards__stop(struct session *session)
{
    g_autoptr(GList) all = g_hash_table_get_values(session->neighbors);

    for (const GList *next = all; next; next = next->next)
        free_guards(take_from_neighbors(next->data));
}
