#include "capture/guards.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/log.h"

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

static void guard(struct tracee *tracee, struct module *module, unsigned set)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));

    for (size_t i = 0; set >> i; i++) {
        if (set >> i & 1)
            probes__append(probes, module, escapes[i], GUARD_FUNCTION);
    }
    if (!probes->len)
        return;

    int link = links__attach(kernel__program_fd(tracee->session->kernel, "on_escape"), false,
                             module__fd(module), probes, tracee->pid);

    if (link >= 0)
        g_array_append_val(tracee->guard_links, link);
    else if (tracee->job && link != -ESRCH)
        record__add_note(tracee->job->record,
                         "An exception thrown out of an MPI callback would have aborted the job: "
                         "the guard against that could not be attached (%s).",
                         g_strerror(-link));
}

void guards__add(struct tracee *tracee, struct module *module)
{
    unsigned wanted;

    if (tracee->session->options.mode == MODE_SAMPLE || !tracee->library ||
        (tracee->scope && tracee->scope->abandoned) ||
        !g_hash_table_add(tracee->guarded, module__ref(module)))
        return;
    guard(tracee, module, module__ask_once(module, defined_escapes));
    wanted = module__ask_once(module, imported_escapes) & ~tracee->guarded_imports;
    for (size_t i = 0; wanted >> i; i++) {
        const struct mapping *owner =
            wanted >> i & 1
                ? space__mapping_at(tracee->space, space__lookup(tracee->space, escapes[i]))
                : NULL;

        if (owner)
            guard(tracee, owner->module, 1U << i);
    }
    tracee->guarded_imports |= wanted;
}

void guards__add_all(struct tracee *tracee)
{
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    for (size_t i = 0; i < count; i++) {
        if (!mappings[i].gone)
            guards__add(tracee, mappings[i].module);
    }
}

bool guards__are_needed(const struct tracee *tracee)
{
    return !tracee->exited && tracee->guard_links->len &&
           (tracee->guarded_imports || space__lookup(tracee->space, "__cxa_throw") ||
            module__is_program(tracee->library));
}

void guards__restore_return_address(struct tracee *tracee, u64 slot, u64 return_address)
{
    struct iovec source = {&return_address, sizeof(return_address)};
    struct iovec destination = {(void *)slot, sizeof(return_address)};

    if (process_vm_writev(tracee->pid, &source, 1, &destination, 1, 0) < 0)
        log__warning("cannot take a return probe out of process %d: %s", tracee->pid,
                     g_strerror(errno));
}

void guards__drop(struct tracee *tracee)
{
    for (guint i = 0; i < tracee->guard_links->len; i++)
        links__close_later(g_array_index(tracee->guard_links, int, i));
    g_array_set_size(tracee->guard_links, 0);
}
