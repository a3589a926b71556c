#include "capture/state/slots.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "capture/kernel/shares.h"
#include "os/procfs.h"

struct process *slots__take(struct session *session, uid_t user)
{
    struct kernel *kernel = session->kernel;
    u32 id = shares__new_id(kernel, user);

    for (u32 slot = 0; slot < kernel->process_slots; slot++) {
        struct process *process = &kernel->processes[slot];

        if (process->tracee_id)
            continue;
        if (!shares__take(kernel, processes_room, id))
            break;
        memset(process, 0, sizeof(*process));
        process->tracee_id = id;
        return process;
    }
    return NULL;
}

static bool belongs_to_any(const void *key, const void *value, void *ids)
{
    (void)value;
    return g_hash_table_contains(ids, GUINT_TO_POINTER(*(const u32 *)key));
}

static void sweep_maps(struct kernel *kernel, GHashTable *ids)
{
#define SWEEP_MAP(name) SWEEP(kernel, name, belongs_to_any, ids);
    MAPS_BY_TRACEE(SWEEP_MAP)
}

void slots__release(struct session *session, const GPtrArray *processes)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    struct kernel *kernel = session->kernel;
    bool any_entries = false;

    FOR_EACH (struct process, process, processes) {
        g_hash_table_add(ids, GUINT_TO_POINTER(process->tracee_id));
        any_entries |= process->hit_count || process->counted.enabled_ns || process->frozen ||
                       process->files.by_kernel;
        shares__give_back(kernel, processes_room, process->tracee_id);
        process->tracee_id = 0;
    }
    if (any_entries && kernel__has_bpf(kernel))
        sweep_maps(kernel, ids);
    for (u32 i = 0; i < kernel->state->views_used; i++) {
        struct thread_view *view = &kernel->views[i];

        if (view->exit_ns && g_hash_table_contains(ids, GUINT_TO_POINTER(view->tracee_id))) {
            view->tracee_id = view->function = 0;
            view->exit_ns = 0;
            shares__give_back(kernel, views_room, view->account);
            __atomic_store_n(&view->tid, 0, __ATOMIC_RELEASE);
        }
    }
}

static u32 slot_of(const struct session *session, const struct process *process)
{
    return process ? (u32)(process - session->kernel->processes) : NO_SLOT;
}

bool slots__may_trace(const struct session *session, pid_t pid)
{
    const struct owner *owner = &session->options.owner;

    return !owner->is_set ||
           (procfs__is_open_to(pid, owner->uid) && !(owner->uid && procfs__has_capabilities(pid)));
}

int slots__bind(struct session *session, pid_t pid, const struct process *process, bool in_job)
{
    struct member member = {.slot = slot_of(session, process), .in_job = in_job};
    bool is_calibration = process && pid == getpid();
    int status;

    if (!is_calibration && !slots__may_trace(session, pid))
        return -EPERM;
    if (!kernel__has_bpf(session->kernel))
        return 0;
    status = bpf_map_update_elem(MAP_FD(session->kernel, members), &pid, &member,
                                 process ? BPF_ANY : BPF_NOEXIST);
    /* It may have run a set-uid program meanwhile. From here on, BPF would take its slot away. */
    if (status || is_calibration || slots__may_trace(session, pid))
        return status;
    slots__unbind(session, pid, process);
    return -EPERM;
}

void slots__vacate(struct session *session, pid_t pid)
{
    struct member member = {.slot = NO_SLOT, .in_job = true};

    if (kernel__has_bpf(session->kernel))
        bpf_map_update_elem(MAP_FD(session->kernel, members), &pid, &member, BPF_EXIST);
}

void slots__unbind(struct session *session, pid_t pid, const struct process *process)
{
    struct member member;

    /* The pid may have gone to another process, or to another program, since. */
    if (kernel__has_bpf(session->kernel) &&
        !bpf_map_lookup_elem(MAP_FD(session->kernel, members), &pid, &member) &&
        member.slot == slot_of(session, process))
        bpf_map_delete_elem(MAP_FD(session->kernel, members), &pid);
}

/* An orphan has lost its ancestors, but only the job's agents know the way to the gate. */
static bool may_descend_from_command(const struct session *session, pid_t pid)
{
    struct lineage lineage;

    for (pid_t ancestor = pid; ancestor > 1 && !procfs__lineage(ancestor, &lineage);
         ancestor = lineage.parent) {
        FOR_EACH_ELEMENT (pid_t, command, session->commands) {
            if (*command == ancestor)
                return true;
        }
    }
    return procfs__is_open_to(pid, geteuid());
}

/* A user's own tracer is told of no command's pid, and in the per-rank form is ancestor to none. */
static bool has_marker_of_owner(const struct session *session, pid_t pid)
{
    if (!session->options.owner.is_set || !session->marker || !slots__may_trace(session, pid))
        return false;

    g_autofree char *marker = launcher__getenv(pid, SESSION_MARKER_VARIABLE);

    return !g_strcmp0(marker, session->marker);
}

bool slots__is_in_job(const struct session *session, pid_t pid)
{
    struct member member;

    if (!kernel__has_bpf(session->kernel))
        return may_descend_from_command(session, pid);
    if (bpf_map_lookup_elem(MAP_FD(session->kernel, members), &pid, &member))
        return has_marker_of_owner(session, pid);
    return member.in_job && slots__may_trace(session, pid);
}
