#include "capture/collect/open_calls.h"

#include "base/clock.h"
#include "parser/arch.h"

static bool has_left(const struct tracee *tracee, const struct thread_view *view)
{
    u64 found;

    /* Where the return address comes in a register, its place on the stack is not known. */
    return arch.entry_rule.return_offset &&
           !space__read(tracee->space, view->sp, &found, sizeof(found)) &&
           found != view->return_address;
}

void open_calls__check(const struct session *session, u64 began_before_ns)
{
    const struct kernel *kernel = session->kernel;

    for (u32 i = 0; i < kernel->state->views_used; i++) {
        struct thread_view *view = &kernel->views[i];
        u64 start_ns = __atomic_load_n(&view->start_ns, __ATOMIC_ACQUIRE);

        if (!view->function || view->exit_ns || view->left_start_ns == start_ns ||
            start_ns > began_before_ns)
            continue;
        FOR_EACH (struct tracee, tracee, session->tracees) {
            struct process *process = tracee->process;

            if (tracee->id != view->tracee_id || tracee->exited || tracee->left_ns)
                continue;
            /* If the thread is in its next call by now, these name the one before. */
            if (has_left(tracee, view))
                view->left_start_ns = start_ns;
            if (!is_in_probed_call(process, view))
                leave_mpi(process, view, start_ns, clock__now_ns());
        }
    }
}
