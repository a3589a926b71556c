#include <signal.h>
#include <sys/wait.h>

#include "agent/injection.h"
#include "agent/settings.h"
#include "base/log.h"
#include "capture/launch/launch.h"
#include "capture/session/session.h"
#include "doctor/checks.h"
#include "os/procfs.h"

#define FIND_AGENT                                                                                 \
    "while read -r m; do case $m in *" AGENT_FILE_NAME                                             \
    "*) exit 0; esac; done </proc/$$/maps; exit 1"

bool checks__has_agent(void)
{
    g_autofree char *maps = procfs__read(getpid(), "maps");

    return maps && strstr(maps, AGENT_FILE_NAME);
}

static bool reaches_a_program(GError **error)
{
    /* The shell may be static, and this program may have capabilities; then it cannot load it. */
    char *shell[] = {"/bin/sh", "-c", FIND_AGENT, NULL};
    char *self[] = {"/proc/self/exe", "doctor", "--" HAS_AGENT_OPTION, NULL};
    g_autofree char *marker = g_uuid_string_random();
    struct launch launch = {0};
    int status = -1;

    signal(SIGCHLD, SIG_DFL);
    if (!launch__prepare(&launch, injection__reaches(shell[0]) ? shell : self, marker, error))
        return false;
    launch__go(&launch);
    waitpid(launch.pid, &status, 0);
    return !status || fail(error, "a program did not load it; that takes /proc, "
                                  "executable memfd files and room under ulimit -f");
}

static bool can_record(struct capture_options options, GError **error)
{
    struct session *session;

    options.recorder = RECORDER_AGENT;
    session = session__new(&options, &(struct session_client){0}, error);
    if (!session)
        return false;
    session__free(session);
    return true;
}

bool checks__agent(struct checkup *checkup, bool has_probes, const struct capture_options *options)
{
    g_autoptr(GError) error = NULL;

    if (!reaches_a_program(&error) || !can_record(*options, &error))
        checkup__add(checkup, "agent", has_probes ? VERDICT_LIMITED : VERDICT_FAILED, NULL, "%s%s",
                     error->message, has_probes ? "; frequent calls are only sampled" : "");
    else if (has_probes)
        checkup__add(checkup, "agent", VERDICT_OK, NULL, "programs load it");
    else
        checkup__add(checkup, "agent", VERDICT_OK, NULL,
                     "programs load it, and `mpitrace run` records through it alone. These need "
                     "probes: attach, monitor, static programs, --pair, --mode "
                     "sample, and the split of -e by call and region");
    return !error;
}
