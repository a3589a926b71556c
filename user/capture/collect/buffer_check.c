#include "capture/collect/buffer_check.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/log.h"
#include "buffers/checker.h"
#include "buffers/code_owners.h"
#include "buffers/memory.h"
#include "buffers/probe_host.h"
#include "buffers/watchpoint_policy.h"
#include "capture/collect/agent_checks.h"
#include "capture/state/places.h"
#include "os/procfs.h"

#define RELAX_INTERVAL_MS 20

struct buffer_check {
    struct checker *checker;
    struct checker_results *results;
    GArray *threads_before_init, *library_threads; /* pid_t */
    struct module_set examined;
    GArray *links;
    guint relax_timer;
};

static bool is_same_program(pid_t pid, void *context)
{
    const struct session *session = context;
    const struct owner *owner = &session->options.owner;
    const struct tracee *tracee = tracee__find(session, pid);

    /* In this order: BPF sees only the end of an exec, and /proc forgets one at the next. */
    return tracee && (!owner->is_set || procfs__is_dumpable_for(pid, owner->uid)) &&
           !__atomic_load_n(&tracee->process->exit_ns, __ATOMIC_ACQUIRE);
}

bool buffer_check__start(struct session *session, GError **error)
{
    struct buffer_duties table = {0};

    if (!session->options.check_buffers)
        return true;
    memory__confirm_reads(is_same_program, session);
    for (unsigned function = 0; function < FIRST_UNLISTED_ID; function++)
        table.of[function] = checker__duties(function);
    if (bpf_map_update_elem(MAP_FD(session->kernel, buffer_duties), &(u32){0}, &table, BPF_ANY) ||
        !kernel__trace_unmappings(session->kernel))
        return fail(error, "cannot set up the buffer checks: %s", g_strerror(errno));
    return true;
}

static void remove_threads(GArray *threads, const GArray *unwanted)
{
    for (guint i = threads->len; i-- > 0;) {
        for (guint j = 0; j < unwanted->len; j++) {
            if (g_array_index(threads, pid_t, i) == g_array_index(unwanted, pid_t, j)) {
                g_array_remove_index_fast(threads, i);
                break;
            }
        }
    }
}

/* The library's threads are left out only to save time: their hits would be no findings. */
static GArray *list_threads(void *context)
{
    const struct tracee *tracee = context;
    GArray *threads = procfs__threads(tracee->pid);

    if (tracee->buffers->library_threads)
        remove_threads(threads, tracee->buffers->library_threads);
    return threads;
}

static void begin(struct tracee *tracee)
{
    const struct session *session = tracee->session;
    struct checker_setup setup = {
        .pid = tracee->pid,
        .process = tracee->process,
        .host = &probe_host,
        .results = g_new0(struct checker_results, 1),
        .space = tracee->space,
        .library = tracee->library,
        .stack_depth = session->options.stack_depth,
        .watches_every_post = session->options.mode == MODE_EXACT,
        .watchpoint_program_fd = PROGRAM_FD(session->kernel, on_watchpoint),
        .list_threads = list_threads,
        .context = tracee,
    };

    tracee->buffers = g_new(struct buffer_check, 1);
    *tracee->buffers = (struct buffer_check){
        .checker = checker__new(&setup),
        .results = setup.results,
        .links = g_array_new(FALSE, FALSE, sizeof(int)),
    };
}

/* Only glibc's blocks have a size that can be read; of another's, the first byte is known. */
static void probe_allocator(struct tracee *tracee, struct module *module)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    const struct symbol *exported = module__find_symbol(module, "free");
    union probe_cookie cookie = {.function = !g_strcmp0(module__soname(module), "libc.so.6")};

    if (!exported || exported->is_local)
        return;
    probes__append_entry(probes, module, exported, cookie);
    probes__append_entry(probes, module, module__find_symbol(module, "realloc"), cookie);
    if (!probes->len)
        return;

    int link = links__attach(PROGRAM_FD(tracee->session->kernel, on_free), module__fd(module),
                             probes, tracee->pid);

    if (link >= 0)
        g_array_append_val(tracee->buffers->links, link);
    else
        record__add_note(tracee->job->record, "Buffers freed through %s were not noticed: %s.",
                         module__path(module), g_strerror(-link));
}

/*
 * Before MPI_Init, although it frees much. An attach to libc waits for the memory lock of every
 * process on the node, and ranks that are held after MPI_Init would keep those from the CPUs.
 */
static void probe_allocators(struct tracee *tracee)
{
    g_autoptr(GPtrArray) modules =
        module_set__add_mapped(&tracee->buffers->examined, tracee->space);

    FOR_EACH (struct module, module, modules)
        probe_allocator(tracee, module);
}

void buffer_check__rescan(struct tracee *tracee)
{
    if (!tracee->session->options.check_buffers || tracee->left_ns)
        return;
    if (agent_checks__are_on(tracee)) {
        buffer_check__detach(tracee);
        buffer_check__forget(tracee);
        return;
    }
    if (!tracee->buffers)
        begin(tracee);
    if (tracee->library)
        probe_allocators(tracee);
    if (!tracee->inspection.discovered && !tracee->process->began_init) {
        g_clear_pointer(&tracee->buffers->threads_before_init, g_array_unref);
        tracee->buffers->threads_before_init = procfs__threads(tracee->pid);
    }
}

void buffer_check__note_library_threads(struct tracee *tracee)
{
    struct buffer_check *check = tracee->buffers;

    if (check && check->threads_before_init && !check->library_threads) {
        check->library_threads = procfs__threads(tracee->pid);
        remove_threads(check->library_threads, check->threads_before_init);
    }
}

static gboolean relax(gpointer data)
{
    struct buffer_check *check = data;

    if (!watchpoint_policy__relax(check->checker))
        check->relax_timer = 0;
    return check->relax_timer != 0;
}

static void aim(struct buffer_check *check)
{
    watchpoint_policy__place(check->checker);
    if (!check->relax_timer)
        check->relax_timer = g_timeout_add(RELAX_INTERVAL_MS, relax, check);
}

void buffer_check__take_event(struct tracee *tracee, const struct event *event)
{
    struct checker *checker = tracee->buffers ? tracee->buffers->checker : NULL;

    if (!checker)
        return;
    if (event->kind == EVENT_BUFFER_NOTE)
        probe_host__take_note(checker, (const struct note *)event);
    else if (event->kind == EVENT_BUFFERS)
        aim(tracee->buffers);
    else
        probe_host__answer(checker, &tracee->session->kernel->views[event->view], event->ticket,
                           event->address);
}

void buffer_check__detach(struct tracee *tracee)
{
    struct buffer_check *check = tracee->buffers;

    if (!check)
        return;
    g_clear_handle_id(&check->relax_timer, g_source_remove);
    probe_host__stop(check->checker);
    links__close_all_later(check->links);
}

void buffer_check__forget(struct tracee *tracee)
{
    g_autofree struct buffer_check *check = g_steal_pointer(&tracee->buffers);

    if (!check)
        return;
    probe_host__stop(check->checker);
    checker__free(check->checker);
    g_free(check->results);
    g_clear_pointer(&check->threads_before_init, g_array_unref);
    g_clear_pointer(&check->library_threads, g_array_unref);
    module_set__clear(&check->examined);
    g_array_unref(check->links);
}

static void describe_place(void *tracee, u64 place, GArray *frames)
{
    places__describe(tracee, place, frames);
}

static const struct stack *stack_of(struct tracee *tracee, const struct fault *fault)
{
    g_autoptr(GArray) frames = code_owners__describe(fault, describe_place, tracee);

    return frames->len ? stack__intern((const struct frame *)frames->data,
                                       MIN(frames->len, tracee->session->options.stack_depth))
                       : NULL;
}

static void add_finding(struct tracee *tracee, const struct fault *fault, GArray *findings)
{
    const char *const *names = tracee->session->catalog.names;
    bool is_watch = fault->kind >= FAULT_WATCH_READ;
    struct fault watch = {.depth = 1, .return_addresses = {fault->origin.place}};
    struct finding finding = {
        .kind = g_intern_static_string(fault__name(fault)),
        .is_error = !is_watch,
        .call = fault->call.function ? names[fault->call.function] : NULL,
        .stack = fault->depth ? stack_of(tracee, fault)
                              : places__stack(tracee, fault->call.function, fault->call.place),
        .origin_call =
            is_watch ? g_intern_static_string("mpitrace_watch") : names[fault->origin.function],
        .origin_stack = is_watch
                            ? stack_of(tracee, &watch)
                            : places__stack(tracee, fault->origin.function, fault->origin.place),
        .count = fault->count,
    };

    g_array_append_val(findings, finding);
}

void buffer_check__harvest(struct tracee *tracee, bool is_overdrawn, struct rank *rank,
                           struct record *record)
{
    const struct capture_options *options = &tracee->session->options;

    if (!options->check_buffers)
        return;

    g_autofree struct checker_results *agents = agent_checks__results(tracee);
    const struct checker_results *results = agents
                                                ?: tracee->buffers ? tracee->buffers->results
                                                                   : NULL;

    if (!results) {
        if (tracee->inspection.discovered)
            record__add_note(record,
                             "Buffers were not checked: the agent could not start its checks.");
        return;
    }
    if (agents)
        record__add_note(
            record, "The times include the cost of --check-buffers, and the overhead does not.");
    rank->buffers = results->coverage;
    rank->buffers.checked = (tracee->process->layout.readable & READABLE_TYPES) != 0;
    for (u32 i = 0; i < results->faults.count; i++)
        add_finding(tracee, &results->faults.faults[i], rank->findings);
    if (!rank->buffers.checked && tracee->inspection.discovered)
        record__add_note(record,
                         "Buffers were not checked: this library's datatypes are unreadable.");
    if (options->mode == MODE_BUDGET && is_overdrawn)
        record__add_note(record, "--check-buffers cost more than the overhead budget, which does "
                                 "not limit it.");
}
