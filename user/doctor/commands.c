#include "doctor/checks.h"

static void judge_run(struct checkup *checkup, struct means means)
{
    if (means.probes && means.agent)
        checkup__add_command(checkup, "run", VERDICT_OK, "with probes and the agent");
    else if (means.monitor && means.agent)
        checkup__add_command(checkup, "run", VERDICT_OK, "with the monitor's probes and the agent");
    else if (means.probes || means.monitor)
        checkup__add_command(checkup, "run", VERDICT_LIMITED, "with probes alone");
    else if (means.agent)
        checkup__add_command(checkup, "run", VERDICT_LIMITED,
                             "with the agent alone; under Slurm, use `srun mpitrace run`");
    else
        checkup__add_command(checkup, "run", VERDICT_NO, "it needs probes or the agent");
}

void checks__commands(struct checkup *checkup, struct means means)
{
    const char *traced = means.monitor ? "your own jobs" : "jobs under `mpitrace run`";

    judge_run(checkup, means);
    if (means.probes) {
        checkup__add_command(checkup, "attach", VERDICT_OK, "any job");
        checkup__add_command(checkup, "monitor", VERDICT_OK, "it can be started");
        checkup__add_command(checkup, "where", VERDICT_OK, "any job");
    } else {
        checkup__add_command(checkup, "attach", means.monitor ? VERDICT_LIMITED : VERDICT_NO,
                             means.monitor ? "your own jobs, if the monitor's settings allow it"
                                           : "it needs probes");
        checkup__add_command(checkup, "monitor", VERDICT_NO,
                             means.monitor ? "it needs root" : "it needs probes");
        checkup__add_command(checkup, "where", VERDICT_LIMITED, traced);
    }
    checkup__add_command(checkup, "top", VERDICT_OK, means.probes ? "traced jobs" : traced);
    checkup__add_command(checkup, "pvar", VERDICT_OK,
                         "the MPI library's variables, and mpitrace's for traced jobs");
    checkup__add_command(checkup, "report", VERDICT_OK, "any record that you can read");
    checkup__add_command(checkup, "diff", VERDICT_OK, "likewise");
    checkup__add_command(checkup, "scaling", VERDICT_OK, "likewise");
    checkup__add_command(checkup, "jobs", VERDICT_OK, "likewise");
}
