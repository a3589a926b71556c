#include "agent/checker/start.h"

#include "agent/checker/frees.h"
#include "agent/checker/hits.h"
#include "agent/checker/host.h"
#include "agent/guard/pages.h"
#include "agent/recorder/checks.h"
#include "agent/recorder/recorder.h"
#include "agent/settings.h"
#include "buffers/checker.h"
#include "buffers/watches.h"

_Static_assert(sizeof(struct checker_results) <= CHECKER_RESULT_BYTES, "the area must hold them");

static void check_note(void *note)
{
    static bool has_checked_transports;

    if (!has_checked_transports)
        guard__check_transports();
    has_checked_transports = true;
    checker__take_note(running_checker, note);
}

static void take_note(const struct note *note)
{
    running__enter_to(check_note, (void *)note);
}

static void stop(void *unused G_GNUC_UNUSED)
{
    checker__stop(running_checker);
    running_checker->filter->any_pending = false;
    running_checker = NULL;
    guard.is_over = true;
    pages__remove_all();
}

static void enter_call(void)
{
    running__set_in_mpi(true);
}

static void leave_call(bool is_within)
{
    /* No call would tell of a completion any more. */
    if (running_checker && checks__have_ended())
        running__enter_to(stop, NULL);
    if (!is_within)
        running__set_in_mpi(false);
}

static void make_checker(void *data)
{
    struct rank_segment *segment = data;
    struct checker_setup setup = {
        .pid = (pid_t)KERNEL(getpid, 0),
        .process = &segment->process,
        .stack_depth = segment->orders.settings.stack_depth,
        .host = &agent_host,
        .results = (void *)segment->guard.results,
    };

    running_checker = NULL;
    host__note_gap();
    pages__remove_all();
    running_checker = checker__new(&setup);
}

static void begin(struct rank_segment *segment)
{
    static const struct guard_client client = {hits__judge, hits__note_unmapping, host__give_up,
                                               host__note_gap, MPITRACE_WATCH_SIGNAL};
    static struct buffer_checks checks = {
        .take_note = take_note, .enter_mpi = enter_call, .leave_mpi = leave_call};

    if (!checks__are_due(segment))
        return;
    for (unsigned function = 0; function < FIRST_UNLISTED_ID; function++)
        checks.duties.of[function] = checker__duties(function);

    bool sees_frees = frees__watch();

    guard__start(&segment->guard, &client);
    common__lock();
    if (!sees_frees)
        common__note_limit(LIMIT_ALLOCATOR);
    running__do(make_checker, segment);
    common__unlock();
    segment->guard.is_checking = running_checker != NULL;
    checks__install(&checks);
}

void start__prepare_checks(void)
{
    static bool is_prepared;

    if (is_prepared)
        return;
    is_prepared = true;
    recorder__after_each_visit(begin);
    if (agent_settings.wants_keys)
        guard__take_keys();
}
