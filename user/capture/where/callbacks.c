#include "capture/where/callbacks.h"

#include "base/clock.h"
#include "capture/kernel/selection.h"
#include "capture/profile/profiler.h"
#include "capture/profile/rank_profile.h"
#include "capture/profile/sleeper.h"
#include "capture/state/code_roles.h"

enum whereabouts {
    NOT_SEEN,
    IN_LIBRARY,
    IN_CALLBACK,
};

/* A path shows the library's own frames only where they lead to more of the program's. */
static enum whereabouts judge(const struct tracee *tracee, const GArray *path,
                              const struct thread_call *call)
{
    bool has_library = false, has_program = false;

    FOR_EACH_ELEMENT (struct step, step, path) {
        enum code_role role = step->kind == STEP_CODE
                                  ? code_roles__at(tracee, without_code_tag(step->value) - 1)
                                  : CODE_OTHER;
        bool is_program = role == CODE_APPLICATION || step->kind == STEP_FRAME;

        /* Python's frames hide those of the outer call. */
        if ((is_program && has_library) ||
            (step->kind == STEP_MPI && call->kind == WAIT_FINALIZE &&
             tracee->session->catalog.rules[step->value].action != ACTION_FINALIZE))
            return IN_CALLBACK;
        has_library |= role == CODE_LIBRARY;
        has_program |= is_program;
    }
    /* With MPI linked in, a callback passes for a part of the call. */
    if (has_library || stack_path__activity(path) == ACTIVITY_MPI)
        return module__is_program(tracee->library) ? NOT_SEEN : IN_LIBRARY;
    return has_program ? IN_CALLBACK : NOT_SEEN;
}

static enum whereabouts look_at_sleeper(struct tracee *tracee, const struct thread_call *call)
{
    struct sleeper sleeper;

    if (sleeper__find(tracee->pid, (pid_t)call->tid, &sleeper))
        return NOT_SEEN;

    g_autofree u8 *stack G_GNUC_UNUSED = space__copy_stack(tracee->space, &sleeper.thread);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct attributor *attributor = attributor__new(tracee);

    sleeper.thread.may_have_run = true;
    stack_path__find(path, tracee, attributor, &sleeper.thread, ACTIVITY_OTHER_WAIT);
    attributor__free(attributor);
    return judge(tracee, path, call);
}

static enum whereabouts look_at_sample(struct tracee *tracee, const struct thread_call *call)
{
    if (!tracee->profile)
        return NOT_SEEN;
    profiler__catch_up(tracee->session);

    const struct profiled_thread *thread =
        g_hash_table_lookup(tracee->profile->threads, GUINT_TO_POINTER(call->tid));

    if (!thread || thread->walked_ns + call->elapsed_ns / 2 < clock__now_ns())
        return NOT_SEEN;
    return judge(tracee, thread->path, call);
}

static bool may_have_attributes(const struct tracee *tracee)
{
    bool has_any = !tracee->process->saw_init;

    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++)
        has_any |= tracee->session->catalog.rules[function].made_kind == HANDLE_KEYVAL &&
                   (tracee->process->hits[function] || tracee->coverage.was_off[function] ||
                    !selection__has(&tracee->session->options, function));
    return has_any;
}

bool callbacks__may_be_running(struct tracee *tracee, const struct thread_call *call)
{
    enum whereabouts seen = look_at_sleeper(tracee, call) ?: look_at_sample(tracee, call);

    /* Other calls have their requests to show that they wait. */
    return seen == IN_CALLBACK ||
           (seen == NOT_SEEN && call->kind == WAIT_FINALIZE && may_have_attributes(tracee));
}
