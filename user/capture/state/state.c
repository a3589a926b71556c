#include "capture/state/state.h"

#include <pwd.h>

#include "base/clock.h"

struct tracee *tracee__find(const struct session *session, pid_t pid)
{
    FOR_EACH (struct tracee, tracee, session->tracees) {
        if (tracee->pid == pid && !tracee->exited)
            return tracee;
    }
    return NULL;
}

bool tracee__is_rank(const struct tracee *tracee)
{
    return tracee->library && !tracee->never_began_mpi &&
           (tracee->process->start_ns || tracee->process->began_init);
}

double tracee__budget_percent(const struct tracee *tracee)
{
    return tracee->overrides.budget_percent ?: tracee->session->options.budget_percent;
}

u64 tracee__last_ns(const struct tracee *tracee)
{
    return tracee->left_ns ?: tracee->process->exit_ns ?: clock__now_ns();
}

const char *tracee__user_name(const struct tracee *tracee)
{
    const struct passwd *user = getpwuid(tracee->identity.uid);
    g_autofree char *number = g_strdup_printf("%u", tracee->identity.uid);

    return g_intern_string(user ? user->pw_name : number);
}

void session__do_in_turn(struct session *session, uid_t user, struct turn turn)
{
    if (session->options.user_share) {
        turns__add(session->turns, user, turn);
        return;
    }
    turn.take(turn.subject, turn.data);
    if (turn.free_data)
        turn.free_data(turn.data);
}
