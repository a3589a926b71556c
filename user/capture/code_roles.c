#include "capture/code_roles.h"

#include <string.h>

enum code_role code_roles__of_module(const struct tracee *tracee, struct module *module)
{
    static const enum code_role roles[] = {
        [MODULE_OTHER] = CODE_OTHER,
        [MODULE_LIBRARY] = CODE_LIBRARY,
        [MODULE_WRAPPER] = CODE_WRAPPER,
        [MODULE_APPLICATION] = CODE_APPLICATION,
    };

    /* With MPI or a tool linked in, only a symbol's name tells whose code an address is. */
    if (module__is_program(module) &&
        (module == tracee->library || library__defines_entry_points(module)))
        return CODE_WRAPPER;
    /* A tool that finds MPI by dlsym. */
    if (module != tracee->library && library__is_mpi(module) && !library__is_known(module))
        return CODE_WRAPPER;
    return roles[library__module_role(module)];
}

enum code_role code_roles__at(const struct tracee *tracee, u64 address)
{
    const struct mapping *mapping = space__mapping_at(tracee->space, address);

    return mapping ? code_roles__of_module(tracee, mapping->module) : CODE_OTHER;
}

/* A range is never moved, since other threads go on reading the table. */
static void publish(struct process *process, struct code_range range)
{
    for (u32 i = 0; i < process->range_count; i++) {
        struct code_range *old = &process->ranges[i];

        if (!memcmp(old, &range, sizeof(range)))
            return;
        if (old->start < range.end && range.start < old->end)
            old->end = 0; /* unloaded, and something else is there now */
    }
    process->has_wrappers |= range.role == CODE_WRAPPER;
    if (process->range_count < MAX_CODE_RANGES) {
        process->ranges[process->range_count] = range;
        __atomic_store_n(&process->range_count, process->range_count + 1, __ATOMIC_RELEASE);
    }
}

void code_roles__publish(struct tracee *tracee)
{
    size_t count;
    const struct mapping *mappings = space__mappings(tracee->space, &count);

    /*
     * The program first, where BPF looks first. Its libraries last, since there may be too many:
     * without its range, one loses only the calls that it makes from inside a callback.
     */
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < count; i++) {
            struct module *module = mappings[i].module;
            enum code_role role = code_roles__of_module(tracee, module);
            int wanted_pass = module__is_program(module) ? 0 : role == CODE_APPLICATION ? 2 : 1;

            if (mappings[i].gone || role == CODE_OTHER || pass != wanted_pass)
                continue;
            /* Open MPI loads dozens of plug-ins, and few of them call MPI. */
            if (role != CODE_LIBRARY || module == tracee->library || library__calls_mpi(module))
                publish(tracee->process,
                        (struct code_range){mappings[i].start, mappings[i].end, role});
        }
    }
}
