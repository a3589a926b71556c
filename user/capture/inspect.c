#include "capture/inspect.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/markers.h"
#include "capture/sampler.h"
#include "capture/scopes.h"
#include "capture/usage.h"

/* What leaves a call other than by returning. The kernel copes with longjmp by itself. */
static const struct {
    const char *name;
    bool only_if_imported; /* libc has it, and probing libc touches every process on the node */
} escapes[] = {
    {"_Unwind_RaiseException", false},
    {"_Unwind_ForcedUnwind", false},
    {"_Unwind_Backtrace", false},
    {"swapcontext", true},
    {"setcontext", true},
};

static void note_failure(struct tracee *tracee, GError **error)
{
    if (*error && tracee->job)
        record__add_note(tracee->job->record, "Some calls are not counted: %s.", (*error)->message);
    g_clear_error(error);
}

static void append_probe(GArray *probes, struct module *module, const char *name, u16 function)
{
    const struct symbol *symbol = module__find_symbol(module, name);
    struct probe_point point;

    if (symbol && symbol->is_function && !module__probe_point(module, symbol, &point)) {
        struct probe probe = {.file_offset = point.file_offset, .function = function};

        g_array_append_val(probes, probe);
    }
}

static void guard(struct tracee *tracee, struct module *module, const char *only_name)
{
    const struct kernel *kernel = tracee->session->kernel;
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        if (only_name ? escapes[i].name == only_name
                      : !escapes[i].only_if_imported || module__is_program(module))
            append_probe(probes, module, escapes[i].name, GUARD_FUNCTION);
    }
    if (!probes->len)
        return;

    int link = links__attach(kernel__program_fd(kernel, "on_escape"), false, module__fd(module),
                             probes, tracee->pid);

    if (link >= 0)
        g_array_append_val(tracee->guard_links, link);
    else if (tracee->job)
        record__add_note(tracee->job->record,
                         "An exception thrown out of an MPI callback would have aborted the job: "
                         "the guard against that could not be attached (%s).",
                         g_strerror(-link));
}

static void guard_escapes(struct tracee *tracee, struct module *module)
{
    if (tracee->session->options.mode == MODE_SAMPLE || !tracee->scope || tracee->scope->abandoned)
        return;
    guard(tracee, module, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        if (!escapes[i].only_if_imported || (tracee->guarded_imports >> i & 1) ||
            !module__imports(module, escapes[i].name))
            continue;

        const struct mapping *owner =
            space__mapping_at(tracee->space, space__lookup(tracee->space, escapes[i].name));

        if (owner)
            guard(tracee, owner->module, escapes[i].name);
        tracee->guarded_imports |= 1U << i;
    }
}

static void probe_pairs(struct tracee *tracee, struct module *module)
{
    const struct capture_options *options = &tracee->session->options;
    g_autofree char *file_name = g_path_get_basename(module__path(module));
    g_autoptr(GError) error = NULL;

    for (unsigned i = 0; i < options->pair_count; i++) {
        const struct pair *pair = &options->pairs[i];
        g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
        unsigned make = FIRST_PAIR_FUNCTION + 2 * i;
        size_t length = strlen(pair->library);

        if (strncmp(file_name, pair->library, length) != 0 || !strchr(".-", file_name[length]))
            continue;
        append_probe(probes, module, pair->make.name, make);
        append_probe(probes, module, pair->free.name, make + 1);
        if (probes->len != 2)
            continue;
        if (!tracee->pair_probes)
            tracee->pair_probes = probe_set__new(tracee->session->kernel, tracee->pid);
        if (probe_set__add(tracee->pair_probes, module, probes, &error))
            tracee->covered[make] = tracee->covered[make + 1] = true;
        note_failure(tracee, &error);
    }
}

static enum code_role role_of(const struct tracee *tracee, struct module *module)
{
    static const enum code_role roles[] = {
        [MODULE_OTHER] = CODE_OTHER,
        [MODULE_LIBRARY] = CODE_LIBRARY,
        [MODULE_WRAPPER] = CODE_WRAPPER,
        [MODULE_APPLICATION] = CODE_APPLICATION,
    };

    /* With MPI linked in, only a symbol's name tells whose code an address is. */
    if (module == tracee->library && module__is_program(module))
        return CODE_WRAPPER;
    return roles[library__module_role(module)];
}

static void publish_ranges(struct tracee *tracee)
{
    struct process *process = tracee->process;
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    /* Only ever appended to, since other threads go on reading them. */
    for (size_t i = 0; i < count && process->range_count < MAX_CODE_RANGES; i++) {
        struct code_range range = {mappings[i].start, mappings[i].end,
                                   role_of(tracee, mappings[i].module)};
        bool known = range.role == CODE_OTHER;

        if (mappings[i].gone)
            continue;
        for (u32 j = 0; j < process->range_count; j++) {
            struct code_range *old = &process->ranges[j];

            if (!memcmp(old, &range, sizeof(range)))
                known = true;
            else if (old->start < range.end && range.start < old->end)
                old->end = 0; /* unloaded, and something else is there now */
        }
        if (!known) {
            process->ranges[process->range_count] = range;
            __atomic_store_n(&process->range_count, process->range_count + 1, __ATOMIC_RELEASE);
        }
    }
}

static void probe_new_modules(struct tracee *tracee)
{
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < count && (tracee->scope || !tracee->library); i++) {
        struct module *module = mappings[i].module;

        if (mappings[i].gone || g_hash_table_contains(tracee->examined, module))
            continue;
        g_hash_table_add(tracee->examined, module__ref(module));
        guard_escapes(tracee, module);
        if (!tracee->job)
            continue;
        if (!tracee->library)
            continue;
        probe_pairs(tracee, module);
        if (role_of(tracee, module) == CODE_WRAPPER)
            scopes__add_bindings(tracee, module, &error);
        note_failure(tracee, &error);
    }
}

void inspect__discover(struct tracee *tracee)
{
    struct mpi_layout layout;
    g_autoptr(GError) error = NULL;

    if (!tracee->job)
        return;
    library__discover(tracee->library, tracee->space, &layout, &tracee->world, &error);
    tracee->process->layout = layout;
    tracee->discovered = true;
    tracee->layout_problem = error ? g_intern_string(error->message) : NULL;
    tracee->cpus = usage__cpu_list(tracee->pid);
}

/* Opens the measured time of a rank whose MPI_Init was not seen. */
static void start_late(struct tracee *tracee)
{
    struct process *process = tracee->process;

    if (process->layout.family != FAMILY_UNKNOWN &&
        !library__is_initialized(tracee->library, tracee->space)) {
        process->needs_look = true;
        return;
    }
    inspect__discover(tracee);
    process->world_open = tracee->world.size > 0 || process->layout.family == FAMILY_UNKNOWN;
    process->sessions = !process->world_open;
    /* It may be inside a call that no probe saw begin. */
    sampler__start(tracee);
    process->start_ns = clock__now_ns();
}

void inspect__look(struct tracee *tracee)
{
    tracee->process->needs_look = false;
    if (space__refresh(tracee->space))
        return;
    publish_ranges(tracee);
    probe_new_modules(tracee);
    markers__probe(tracee);
    if (!tracee->job)
        return;
    if (!tracee->library) {
        tracee->cpus = usage__cpu_list(tracee->pid) ?: tracee->cpus;
    } else if (!tracee->discovered) {
        struct mpi_layout layout;

        library__read_constants(tracee->library, tracee->space, &layout);
        tracee->process->layout = layout;
        if (!tracee->from_start)
            start_late(tracee);
    }
}

void inspect__supply_unwind_step(struct tracee *tracee, u64 return_address)
{
    const struct mapping *mapping = space__mapping_at(tracee->space, return_address);
    struct place_key key = {.serial = tracee->serial, .place = return_address};
    struct unwind_step step = {.rule.base = UNWIND_END};

    if (!mapping && !space__refresh(tracee->space))
        mapping = space__mapping_at(tracee->space, return_address);
    if (mapping) {
        u64 call = return_address - 1 - mapping->bias;

        if (module__unwind_rule(mapping->module, call, &step.rule))
            step.rule = (struct unwind_rule){.base = UNWIND_END};
        if (role_of(tracee, mapping->module) == CODE_WRAPPER) {
            const struct symbol *symbol = module__symbol_at(mapping->module, call);
            unsigned wrapped = symbol ? library__wrapped_function(symbol->name) : 0;

            step.in_wrapper = mapping->module != tracee->library ||
                              (symbol && library__is_wrapper_symbol(symbol->name));
            step.wraps_transfer = tracee->session->catalog.rules[wrapped].transfer != TRANSFER_NONE;
        }
    }
    if (bpf_map_update_elem(kernel__map(tracee->session->kernel, "unwind_steps"), &key, &step,
                            BPF_ANY))
        tracee->process->unwind_steps_full = true;
}

void inspect__restore_return_address(struct tracee *tracee, u64 slot, u64 return_address)
{
    struct iovec source = {&return_address, sizeof(return_address)};
    struct iovec destination = {(void *)slot, sizeof(return_address)};

    if (process_vm_writev(tracee->pid, &source, 1, &destination, 1, 0) < 0)
        log__warning("cannot take a return probe out of process %d: %s", tracee->pid,
                     g_strerror(errno));
}

void inspect__drop_guards(struct tracee *tracee)
{
    for (guint i = 0; i < tracee->guard_links->len; i++)
        links__close_later(g_array_index(tracee->guard_links, int, i));
    g_array_set_size(tracee->guard_links, 0);
}
