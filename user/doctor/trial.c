#include "base/clock.h"
#include "base/units.h"
#include "capture/budget/calibration.h"
#include "capture/session/session.h"
#include "doctor/checks.h"

/* Each is blended into those before it, and the first is made with cold caches. */
#define MEASUREMENTS 20

static void note_costs(struct checkup *checkup, struct session *session)
{
    for (u64 round = 1; round <= MEASUREMENTS; round++)
        calibration__tick(session, round * SECOND_NS);
    checkup->call_ns = session->costs.call_ns;
    checkup->stepped_call_ns = session->costs.call_ns + session->costs.step_ns;

    double percent = session->options.budget_percent;
    u64 calls = (u64)(SECOND_NS * percent / 100 / (double)checkup->call_ns);

    checkup__add(checkup, "probe cost", VERDICT_OK, NULL,
                 "%s a call, or %s where the kernel must single-step; a budget of %g%% pays for "
                 "about %s calls a second in each rank",
                 units__time(checkup->call_ns).text, units__time(checkup->stepped_call_ns).text,
                 percent, units__count(calls > 1000 ? calls / 100 * 100 : calls).text);
}

bool checks__trial(struct checkup *checkup, bool has_bpf, const struct capture_options *options)
{
    g_autoptr(GError) error = NULL;
    struct session *session;

    if (!has_bpf) {
        checkup__add(checkup, "probe cost", VERDICT_UNKNOWN, NULL, NEEDS_BPF);
        return false;
    }
    session = session__new(options, &(struct session_client){0}, &error);
    if (!session) {
        checkup__add(checkup, "trial run", VERDICT_LIMITED, NULL, "no probes: %s", error->message);
        return false;
    }
    checkup__add(checkup, "trial run", VERDICT_OK, NULL, "the programs load, and probes fire");
    note_costs(checkup, session);
    session__finish(session);
    session__free(session);
    return true;
}
