#include "capture/inspect.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/buffer_check.h"
#include "capture/code_roles.h"
#include "capture/coverage.h"
#include "capture/guards.h"
#include "capture/markers.h"
#include "capture/sampler.h"
#include "capture/shortfalls.h"
#include "capture/usage.h"

static void note_failure(struct tracee *tracee, GError **error)
{
    if (*error && tracee->job)
        record__add_note(tracee->job->record, "Some calls are not counted: %s.", (*error)->message);
    g_clear_error(error);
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
        probes__append(probes, module, pair->make.name, make);
        probes__append(probes, module, pair->free.name, make + 1);
        if (probes->len != 2 || tracee->process->filtered)
            continue;
        if (!tracee->pair_probes)
            tracee->pair_probes = probe_set__new(tracee->session->kernel, tracee->pid);
        if (probe_set__add(tracee->pair_probes, module, probes, &error))
            tracee->covered[make] = tracee->covered[make + 1] = true;
        note_failure(tracee, &error);
    }
}

static void probe_new_modules(struct tracee *tracee)
{
    g_autoptr(GPtrArray) modules = module_set__add_mapped(&tracee->examined, tracee->space);
    g_autoptr(GError) error = NULL;

    if (modules->len && !coverage__widen(tracee, &error))
        note_failure(tracee, &error);
    FOR_EACH (struct module, module, modules) {
        probe_pairs(tracee, module);
        if (code_roles__of_module(tracee, module) == CODE_WRAPPER)
            coverage__add_bindings(tracee, module, &error);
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
    if (!tracee->scheduling_before.known)
        tracee->scheduling_before = usage__scheduling(tracee->pid, &tracee->process->usage);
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

/* The stop in which a rank gets its probes can end early, by the guardian's or anyone's SIGCONT. */
static bool slipped_past_init(const struct tracee *tracee)
{
    return !tracee->process->began_init && tracee->process->layout.family != FAMILY_UNKNOWN &&
           library__is_initialized(tracee->library, tracee->space);
}

static void look(struct tracee *tracee)
{
    if (shortfalls__refresh(tracee->session, tracee->pid, tracee->space))
        return;
    code_roles__publish(tracee);
    if (tracee->scope)
        guards__update(tracee);
    if (tracee->scope && tracee->job)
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
        tracee->from_start &= !slipped_past_init(tracee);
        if (!tracee->from_start)
            start_late(tracee);
    }
    buffer_check__look(tracee);
}

void inspect__look(struct tracee *tracee)
{
    /* Calls go on being held until the look is over, and code mapped meanwhile asks for another. */
    u8 looking = 2;

    __atomic_store_n(&tracee->process->needs_look, looking, __ATOMIC_SEQ_CST);
    look(tracee);
    __atomic_compare_exchange_n(&tracee->process->needs_look, &looking, false, false,
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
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
        if (code_roles__of_module(tracee, mapping->module) == CODE_WRAPPER) {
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
