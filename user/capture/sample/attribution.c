#include "capture/sample/attribution.h"

#include "capture/state/code_roles.h"
#include "capture/state/python_places.h"

#define MAX_REMEMBERED_ADDRESSES 8192

struct attributor {
    struct tracee *tracee;
    GHashTable *enclosing, *callees; /* address to function id, or 0 */
    u32 displacements;               /* the space's, when those were filled */
};

struct attributor *attributor__new(struct tracee *tracee)
{
    struct attributor *attributor = g_new(struct attributor, 1);

    *attributor =
        (struct attributor){tracee, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), 0};
    return attributor;
}

void attributor__free(struct attributor *attributor)
{
    g_hash_table_unref(attributor->enclosing);
    g_hash_table_unref(attributor->callees);
    g_free(attributor);
}

static bool is_mpi_code(const struct tracee *tracee, u64 address)
{
    enum code_role role = code_roles__at(tracee, address);

    return role == CODE_LIBRARY || role == CODE_WRAPPER;
}

static bool recall(GHashTable *memory, u64 address, unsigned *function)
{
    gpointer value = NULL;
    bool known = g_hash_table_lookup_extended(memory, GSIZE_TO_POINTER(address), NULL, &value);

    *function = GPOINTER_TO_UINT(value);
    return known;
}

static unsigned remember(GHashTable *memory, u64 address, unsigned function)
{
    if (g_hash_table_size(memory) >= MAX_REMEMBERED_ADDRESSES)
        g_hash_table_remove_all(memory);
    g_hash_table_insert(memory, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(function));
    return function;
}

/* The MPI function whose entry point or binding holds the address. */
static unsigned enclosing_function(struct attributor *attributor, u64 address)
{
    const struct mapping *mapping;
    const struct symbol *symbol;
    unsigned function = 0;

    if (!is_mpi_code(attributor->tracee, address) ||
        recall(attributor->enclosing, address, &function))
        return function;
    mapping = space__mapping_at(attributor->tracee->space, address);
    symbol = mapping ? module__symbol_at(mapping->module, address - mapping->bias) : NULL;
    return remember(attributor->enclosing, address,
                    symbol ? library__wrapped_function(symbol->name) : 0);
}

/* An entry point that ends in a jump leaves no frame, but the call to it can still be read. */
static unsigned called_function(struct attributor *attributor, u64 return_address)
{
    struct space *space = attributor->tracee->space;
    const struct mapping *mapping;
    struct call_target target;
    unsigned function;
    u64 callee;

    if (recall(attributor->callees, return_address, &function))
        return function;
    mapping = space__mapping_at(space, return_address);
    if (!mapping || module__call_target(mapping->module, return_address - mapping->bias, &target))
        return remember(attributor->callees, return_address, 0);
    callee = space__resolve(space, mapping, target);
    if (!callee)
        return 0;
    function = enclosing_function(attributor, callee);
    /* A slot that leads back into the module has not been bound yet. */
    if (!function && target.through_slot && space__mapping_at(space, callee) == mapping)
        return 0;
    return remember(attributor->callees, return_address, function);
}

static bool is_application(u64 address, void *tracee)
{
    return code_roles__at(tracee, address) == CODE_APPLICATION;
}

static bool is_agent(const struct tracee *tracee, u64 address)
{
    return address >= tracee->process->agent_code.start &&
           address < tracee->process->agent_code.end;
}

unsigned attributor__find_in(struct attributor *attributor, const struct backtrace *trace,
                             struct attribution *result)
{
    struct tracee *tracee = attributor->tracee;
    unsigned depth = 0, caller;
    bool is_whole = trace->complete;

    if (attributor->displacements != space__displacements(tracee->space)) {
        attributor->displacements = space__displacements(tracee->space);
        g_hash_table_remove_all(attributor->enclosing);
        g_hash_table_remove_all(attributor->callees);
    }
    while (depth < trace->depth) {
        if (is_application(trace->pc[depth++], tracee)) {
            is_whole = true;
            break;
        }
    }
    result->function = 0;
    result->unknown = false;
    /* From the outside in, since the library calls its own entry points too. */
    for (caller = depth; caller > 0 && !result->function; caller--) {
        if (caller < depth)
            result->function = called_function(attributor, trace->pc[caller]);
        if (!result->function)
            result->function = enclosing_function(attributor, trace->pc[caller - 1] - (caller > 1));
        result->unknown |= code_roles__at(tracee, trace->pc[caller - 1]) == CODE_LIBRARY;
    }
    caller++;
    while (caller < depth && is_agent(tracee, trace->pc[caller]))
        caller++;
    result->outside = !result->function && is_whole;
    result->unknown &= !result->function && !is_whole;
    return caller;
}

void attributor__find(struct attributor *attributor, const struct thread_snapshot *thread,
                      struct attribution *result)
{
    struct tracee *tracee = attributor->tracee;
    const struct capture_options *options = &tracee->session->options;
    u32 wanted = MIN(options->stack_depth + options->stack_skip, MAX_STACK_DEPTH);
    struct backtrace trace;

    space__unwind(tracee->space, thread, is_application, tracee, &trace);

    unsigned caller = attributor__find_in(attributor, &trace, result);

    if (result->function && wanted > 1 && caller < trace.depth)
        space__unwind(tracee->space, thread, NULL, NULL, &trace);
    result->caller.depth =
        result->function && caller < trace.depth ? MIN(trace.depth - caller, wanted) : 0;
    for (u32 i = 0; i < result->caller.depth; i++)
        result->caller.pc[i] = space__place(tracee->space, trace.pc[caller + i]);
}

bool attribution__cut_at_python(struct attribution *found, const struct tracee *tracee, u32 *depth)
{
    const struct capture_options *options = &tracee->session->options;

    *depth = MIN(options->stack_depth + options->stack_skip + 1, MAX_STACK_DEPTH);
    for (u64 i = 0; i < found->caller.depth; i++) {
        if (python_places__stands_for_python(tracee, found->caller.pc[i])) {
            found->caller.depth = i + 1;
            return true;
        }
    }
    return false;
}
