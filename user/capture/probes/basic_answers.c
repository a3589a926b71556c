#include "capture/probes/basic_answers.h"

#include <unistd.h>

#include "capture/probes/unwind_steps.h"
#include "capture/state/code_roles.h"

#define MAX_CONSTANT_BYTES (16ULL << 20)

struct walk {
    struct tracee *tracee;
    u64 first;       /* return address */
    u32 frames_left; /* beyond those of bindings */
};

static bool supply_step(u64 pc, void *data)
{
    struct walk *walk = data;
    u64 return_address = pc == walk->first - 1 ? walk->first : pc;

    unwind_steps__supply(walk->tracee, return_address);
    return code_roles__at(walk->tracee, return_address) != CODE_WRAPPER && !--walk->frames_left;
}

/* The probe walks again when the call returns, and must then find every step on its way. */
static void supply_steps(struct tracee *tracee, const struct user_registers *caller)
{
    const struct capture_options *options = &tracee->session->options;
    struct walk walk = {tracee, caller->pc, MAX(options->stack_depth + options->stack_skip, 1)};
    struct thread_snapshot in_call = {.pc = caller->pc - 1, .sp = caller->sp, .fp = caller->fp};
    struct backtrace unused;

    space__unwind(tracee->space, &in_call, supply_step, &walk, &unused);
}

void basic_answers__finish(struct tracee *tracee, const struct event *event)
{
    const struct mapping *code = space__mapping_at(tracee->space, event->address);

    if (event->kind == EVENT_PCONTROL_SITE && code)
        basic_answers__page_in(tracee, code->module);
    if (event->kind == EVENT_UNWIND)
        supply_steps(tracee, &event->caller);
}

void basic_answers__page_in(const struct tracee *tracee, const struct module *module)
{
    size_t count;
    const struct mapping *code = space__mappings(tracee->space, &count);
    u64 end, unused;

    while (count && (code->module != module || code->gone))
        code++, count--;
    /* Every linker puts them below the writable data. */
    if (!tracee->session->kernel->lacks || !count || module__writable_span(module, &end, &unused))
        return;
    for (u64 back = 0; back < MIN(end, MAX_CONSTANT_BYTES); back += getpagesize())
        space__read(tracee->space, code->bias + end - back, &unused, 1);
}
