#include "os/invoker.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"

static struct {
    bool through_sudo;
    uid_t uid;
    gid_t gid;
    char *name, *home;
} invoker;

static bool read_id(const char *variable, unsigned *id, GError **error)
{
    const char *text = g_getenv(variable) ?: "";
    guint64 number;

    if (!g_ascii_string_to_unsigned(text, 10, 0, (uid_t)-2, &number, NULL))
        return fail(error, "%s is '%s', which is no id; unset SUDO_UID to run the job as root",
                    variable, text);
    *id = number;
    return true;
}

bool invoker__identify(GError **error)
{
    const struct passwd *user;

    if (geteuid() != 0 || !g_getenv("SUDO_UID"))
        return true;
    if (!read_id("SUDO_UID", &invoker.uid, error) || !read_id("SUDO_GID", &invoker.gid, error))
        return false;
    invoker.through_sudo = invoker.uid != 0;
    if (!invoker.through_sudo)
        return true;
    user = getpwuid(invoker.uid);
    if (user) {
        invoker.name = g_strdup(user->pw_name);
        invoker.home = g_strdup(user->pw_dir);
    }
    /* Root needs no groups, so the tracer can keep the user's throughout. */
    if (invoker.name ? initgroups(invoker.name, invoker.gid) : setgroups(1, &invoker.gid))
        return fail(error, "cannot take on the groups of user %u: %s", invoker.uid,
                    g_strerror(errno));
    return true;
}

int invoker__become(void)
{
    if (!invoker.through_sudo)
        return 0;
    if (setgid(invoker.gid) || setuid(invoker.uid))
        return -errno;
    if (invoker.name) {
        g_setenv("HOME", invoker.home, TRUE);
        g_setenv("USER", invoker.name, TRUE);
        g_setenv("LOGNAME", invoker.name, TRUE);
    }
    return 0;
}

/* A change of user leaves those that reach through /proc into other processes, or past quotas. */
static void use_capabilities(bool on)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, sets))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        sets[i].effective = on ? sets[i].permitted : 0;
    syscall(SYS_capset, &header, sets);
}

void invoker__enter_files(void)
{
    if (invoker.through_sudo) {
        setfsgid(invoker.gid);
        setfsuid(invoker.uid);
        use_capabilities(false);
    }
}

void invoker__leave_files(void)
{
    if (invoker.through_sudo) {
        use_capabilities(true);
        setfsuid(geteuid());
        setfsgid(getegid());
    }
}
