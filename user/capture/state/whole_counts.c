#include "capture/state/whole_counts.h"

#include "capture/kernel/selection.h"

bool whole_counts__of_messages(const struct tracee *tracee)
{
    static const enum loss_kind fatal[] = {LOSS_FUNCTIONS, LOSS_HANDLES, LOSS_REQUEST_ARRAYS,
                                           LOSS_NESTING,   LOSS_THREADS, LOSS_READS,
                                           LOSS_ROUTES,    LOSS_PEERS};
    const struct process *process = tracee->process;
    const struct session *session = tracee->session;

    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        if (process->losses[fatal[i]])
            return false;
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++)
        if (whole_counts__depend_on(&session->catalog.rules[function]) &&
            (tracee->coverage.was_off[function] || !selection__has(&session->options, function)))
            return false;
    return process->saw_init && !session->settings.only_lifecycle &&
           process->layout.family != FAMILY_UNKNOWN &&
           (tracee->by_agent || !tracee->coverage.has_unprobed_functions);
}

bool whole_counts__depend_on(const struct call_rule *rule)
{
    return rule->transfer == TRANSFER_P2P || rule->made_kind == HANDLE_MESSAGE ||
           rule->action == ACTION_START || rule->action == ACTION_CANCEL;
}
