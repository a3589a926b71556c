#include "capture/profile/stack_path.h"

#include "capture/state/code_roles.h"
#include "capture/state/python_places.h"
#include "elf/maps.h"
#include "python/python.h"

static void append(GArray *path, enum step_kind kind, enum activity activity, u64 value)
{
    g_array_append_vals(path, &(struct step){kind, activity, value}, 1);
}

/* The program's entry point and the C library's start of a thread tell the reader nothing. */
static unsigned depth_without_startup(const struct tracee *tracee, const struct backtrace *trace)
{
    for (unsigned depth = trace->depth - 1; depth > 0; depth--) {
        if (code_roles__at(tracee, trace->pc[depth - 1]) != CODE_OTHER)
            return depth;
    }
    return trace->depth;
}

static bool is_in_module(const struct tracee *tracee, u64 address,
                         bool (*is)(const struct module *))
{
    const struct mapping *mapping = space__mapping_at(tracee->space, address);

    return mapping && is(mapping->module);
}

/* Through which the agent reads the clock. */
static bool is_vdso(const struct module *module)
{
    return !strcmp(module__path(module), VDSO_NAME);
}

/* The agent makes its own system calls through this, and wraps no function of that name. */
static bool is_in_syscall(const struct tracee *tracee, u64 address)
{
    const struct mapping *mapping = space__mapping_at(tracee->space, address);
    const struct symbol *symbol =
        mapping ? module__symbol_at(mapping->module, address - mapping->bias) : NULL;

    return symbol && !strcmp(symbol->name, "syscall");
}

/* For a frame of the agent's. A sleep in its very code is the program's, made through the guard. */
static bool is_agents_own(const struct tracee *tracee, const struct backtrace *trace,
                          unsigned frame, enum activity activity)
{
    return (frame == 1 && is_in_syscall(tracee, trace->pc[0])) ||
           (activity == ACTIVITY_RUNNING &&
            (!frame || is_in_module(tracee, trace->pc[0], is_vdso)));
}

enum path_outcome stack_path__find(GArray *path, struct tracee *tracee,
                                   struct attributor *attributor,
                                   const struct thread_snapshot *thread, enum activity activity)
{
    struct backtrace trace;
    struct attribution call;

    space__unwind(tracee->space, thread, NULL, NULL, &trace);

    unsigned caller = attributor__find_in(attributor, &trace, &call);
    bool is_in_mpi = call.function || call.unknown, is_tracing = false;
    unsigned depth = trace.complete ? depth_without_startup(tracee, &trace) : trace.depth;

    g_array_set_size(path, 0);
    if (!trace.complete)
        append(path, STEP_NONE, ACTIVITY_RUNNING, 0);
    for (unsigned i = depth; i-- > (call.function ? caller : is_in_mpi ? depth : 0);) {
        /* Code in no file, as a compiler's at run time, has addresses without end. */
        if (is_in_module(tracee, trace.pc[i], code_roles__is_agent))
            is_tracing |= is_agents_own(tracee, &trace, i, activity);
        else if (space__mapping_at(tracee->space, trace.pc[i]))
            append(path, STEP_CODE, ACTIVITY_RUNNING,
                   space__place(tracee->space, trace.pc[i]) + !i);
    }
    if (is_in_mpi)
        append(path, call.function ? STEP_MPI : STEP_NONE, ACTIVITY_MPI, call.function);
    else
        stack_path__set_activity(path, activity);
    if (!trace.complete && trace.depth &&
        !space__mapping_at(tracee->space, trace.pc[trace.depth - 1]))
        return PATH_MET_UNKNOWN_CODE;
    return is_tracing && !is_in_mpi ? PATH_IS_TRACING : PATH_FOUND;
}

void stack_path__add_python(GArray *path, const GArray *frames, bool is_whole)
{
    if (!is_whole || !frames->len)
        append(path, STEP_NONE, ACTIVITY_RUNNING, 0);
    for (guint i = frames->len; i-- > 0;) {
        struct step step = step__of_frame(&g_array_index(frames, struct frame, i));

        g_array_append_val(path, step);
    }
}

static u64 address_of(const struct step *step)
{
    return step->kind == STEP_CODE ? without_code_tag(step->value) - 1 : 0;
}

bool stack_path__use_python(GArray *path, const struct tracee *tracee, const GArray *frames,
                            bool is_whole)
{
    g_autoptr(GArray) native = g_array_copy(path);
    const struct step *steps = (void *)native->data;
    guint leaf = native->len;

    while (leaf && !python__is_evaluation_loop(tracee->python, address_of(&steps[leaf - 1])))
        leaf--;
    if (!leaf)
        return false;
    stack_path__add_python(g_array_set_size(path, 0), frames, is_whole);
    for (; leaf < native->len; leaf++) {
        u64 address = address_of(&steps[leaf]);

        if (!python__is_interpreter(tracee->python, address) &&
            !python_places__stands_for_python(tracee, address))
            g_array_append_val(path, steps[leaf]);
    }
    return true;
}

enum activity stack_path__activity(const GArray *path)
{
    return path->len ? g_array_index(path, struct step, path->len - 1).activity : ACTIVITY_RUNNING;
}

void stack_path__set_activity(GArray *path, enum activity activity)
{
    if (stack_path__activity(path) != ACTIVITY_RUNNING)
        g_array_set_size(path, path->len - 1);
    if (activity != ACTIVITY_RUNNING)
        append(path, STEP_NONE, activity, 0);
}

guint stack_path__describe(struct tracee *tracee, struct step step, GArray *frames)
{
    guint before = frames->len;

    if (step.kind == STEP_FRAME)
        g_array_append_vals(frames, step__stack(step)->frames, 1);
    if (step.kind == STEP_CODE)
        space__describe_call(tracee->space, step.value, frames);
    if (step.kind == STEP_FUNCTION) {
        space__describe_call(tracee->space, step.value + 1, frames);
        g_array_remove_range(frames, before, frames->len - before - 1);
        g_array_index(frames, struct frame, before).line = 0;
    }
    return frames->len - before;
}
