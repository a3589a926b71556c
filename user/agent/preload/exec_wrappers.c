/*
 * The C library's ways to run a program, each with the agent passed on. A rank does not pass it on:
 * its children are seldom ranks, and their start is part of the job's own time.
 */
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/injection.h"
#include "agent/settings.h"

#define EXPORTED __attribute__((visibility("default")))
#define MAX_COMMAND_BYTES 65536

static struct {
    typeof(execve) *execve, *execvpe;
    typeof(posix_spawn) *posix_spawn, *posix_spawnp;
    typeof(system) *system;
    typeof(popen) *popen;
} next;

/* Early, since dlsym takes a lock that another thread may hold at a fork. */
__attribute__((constructor)) static void find_next(void)
{
    if (next.popen)
        return;
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
    next.system = dlsym(RTLD_NEXT, "system");
    next.popen = dlsym(RTLD_NEXT, "popen");
}

struct call {
    struct launch_request request;
    char *const *arguments;
    bool spawns;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int start(const struct launch_request *request, char *const *environment)
{
    const struct call *call = (const struct call *)request;

    if (!call->spawns)
        return (request->searches_path ? next.execvpe : next.execve)(request->program,
                                                                     call->arguments, environment);
    return (request->searches_path ? next.posix_spawnp : next.posix_spawn)(
        call->pid, request->program, call->actions, call->attributes, call->arguments, environment);
}

static int run(const char *program, bool searches_path, char *const *environment, struct call call)
{
    find_next();
    call.request = (struct launch_request){&agent_settings,
                                           call.spawns ? NULL : agent_image.iov_base,
                                           agent_image.iov_len,
                                           program,
                                           searches_path,
                                           environment,
                                           start};
    return agent_is_in_rank ? start(&call.request, environment) : injection__start(&call.request);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return run(path, false, envp, (struct call){.arguments = argv});
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return run(path, false, environ, (struct call){.arguments = argv});
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return run(file, true, envp, (struct call){.arguments = argv});
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return run(file, true, environ, (struct call){.arguments = argv});
}

static int run_list(const char *program, bool searches_path, bool has_environment,
                    const char *first, va_list rest)
{
    size_t count = 0;
    va_list counting;

    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, char *))
        count++;
    va_end(counting);

    char *arguments[count + 1];

    for (size_t i = 0; i <= count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return run(program, searches_path, has_environment ? va_arg(rest, char **) : environ,
               (struct call){.arguments = arguments});
}

#define WRAP_LIST_FORM(name, searches_path, has_environment)                                       \
    EXPORTED int name(const char *program, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
        int result = run_list(program, searches_path, has_environment, first, rest);               \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

WRAP_LIST_FORM(execl, false, false)
WRAP_LIST_FORM(execle, false, true)
WRAP_LIST_FORM(execlp, true, false)

#define WRAP_SPAWN(name, searches_path)                                                            \
    EXPORTED int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,  \
                      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
    {                                                                                              \
        return run(program, searches_path, envp,                                                   \
                   (struct call){{0}, argv, true, pid, actions, attributes});                      \
    }

WRAP_SPAWN(posix_spawn, false)
WRAP_SPAWN(posix_spawnp, true)

/*
 * system and popen start their shell by the C library's own means. That shell is told to become
 * another, which has the agent, and which gets the command in quotes.
 */
struct shell {
    struct launch_request request;
    const char *command, *mode;
    FILE **stream;
};

static char *append_quoted(char *end, const char *text)
{
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    return stpcpy(end, "' ");
}

static int start_plain_shell(const struct shell *shell, const char *command)
{
    if (!shell->stream)
        return next.system(command);
    *shell->stream = next.popen(command, shell->mode);
    return 0;
}

static int start_shell(const struct launch_request *request, char *const *environment)
{
    const struct shell *shell = (const struct shell *)request;
    size_t bytes = 4 * strlen(shell->command) + sizeof("exec /bin/sh -c '' sh");
    char *const *entry, *const *old;

    for (entry = environment, old = environ; *entry; entry++, old += !!*old)
        bytes += *entry == *old ? 0 : 4 * strlen(*entry) + sizeof("export '' ;");
    if (environment == environ || bytes > MAX_COMMAND_BYTES)
        return start_plain_shell(shell, shell->command);

    char command[bytes], *end = command;

    for (entry = environment, old = environ; *entry; entry++, old += !!*old) {
        if (*entry != *old)
            end = stpcpy(append_quoted(stpcpy(end, "export "), *entry), ";");
    }
    stpcpy(append_quoted(stpcpy(end, "exec /bin/sh -c "), shell->command), "sh");
    return start_plain_shell(shell, command);
}

static int run_shell(struct shell shell)
{
    find_next();
    shell.request =
        (struct launch_request){&agent_settings, NULL, 0, "/bin/sh", false, environ, start_shell};
    return shell.command && environ && !agent_is_in_rank ? injection__start(&shell.request)
                                                         : start_plain_shell(&shell, shell.command);
}

EXPORTED int system(const char *command)
{
    return run_shell((struct shell){.command = command});
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    FILE *stream = NULL;

    run_shell((struct shell){.command = command, .mode = mode, .stream = &stream});
    return stream;
}
