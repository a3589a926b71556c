#include "libpvar/call.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "socket/client.h"

#define ERROR_BYTES 512

/* Not a __thread variable, which would tie the library to the dynamic loader too. */
static pthread_key_t error_key;
static pthread_once_t error_key_once = PTHREAD_ONCE_INIT;

static void make_error_key(void)
{
    pthread_key_create(&error_key, free);
}

const char *mpitrace_pvar_last_error(void)
{
    pthread_once(&error_key_once, make_error_key);
    return pthread_getspecific(error_key) ?: "";
}

int call__fail(int status, const char *format, ...)
{
    char sentence[ERROR_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);
    pthread_once(&error_key_once, make_error_key);
    free(pthread_getspecific(error_key));
    pthread_setspecific(error_key, strdup(sentence));
    return status;
}

int call__refuse_null(void)
{
    return call__fail(MPITRACE_PVAR_ERR_REFUSED, "an argument is NULL");
}

int call__check(const struct message *reply)
{
    return reply->broken ? call__fail(MPITRACE_PVAR_ERR_REFUSED,
                                      "the tracer's answer is malformed; is it another version?")
                         : 0;
}

int call__status_of(uint64_t quality)
{
    if (quality < QUALITY_UNKNOWN)
        return (int)quality;
    return call__fail(MPITRACE_PVAR_ERR_UNAVAILABLE, "the tracer does not know the value");
}

int call__exchange(mpitrace_pvar_process process, const struct message *request,
                   struct message *reply)
{
    SCOPED_MESSAGE(unwanted);

    reply = reply ?: &unwanted;
    if (!process)
        return call__refuse_null();
    if (process->opener != getpid())
        return call__fail(MPITRACE_PVAR_ERR_REFUSED, "a forked child must open the process anew");
    if (request->broken || request->length > MAX_REQUEST_BYTES)
        return call__fail(MPITRACE_PVAR_ERR_REFUSED, "a request may have at most %d bytes",
                          MAX_REQUEST_BYTES);
    pthread_mutex_lock(&process->lock);

    int status = client__send(process->fd, request) ?: client__receive(process->fd, reply);

    /* A late answer must not be taken for the next request's. */
    if (status)
        shutdown(process->fd, SHUT_RDWR);
    pthread_mutex_unlock(&process->lock);
    if (status)
        return call__fail(MPITRACE_PVAR_ERR_NO_TRACER, "the tracer did not answer: %s",
                          strerror(-status));
    status = (int)message__number(reply);
    return status ? call__fail(status, "%s", message__text(reply)) : call__check(reply);
}

static int connect_to(const struct process_key *key)
{
    const char *path = secure_getenv(SOCKET_VARIABLE);
    int fd = path && *path ? client__connect(path) : client__connect_to_tracer(key);

    if (fd == -EPERM)
        return call__fail(MPITRACE_PVAR_ERR_NO_TRACER,
                          "the server is run by another user, so it is not believed");
    if (fd < 0 && path && *path)
        return call__fail(MPITRACE_PVAR_ERR_NO_TRACER, "cannot connect to %s: %s", path,
                          strerror(-fd));
    if (fd < 0)
        return call__fail(MPITRACE_PVAR_ERR_NO_TRACER,
                          "no tracer has the process; use `mpitrace run`, `attach` or a monitor");
    return fd;
}

int mpitrace_pvar_open(int pid, mpitrace_pvar_process *process)
{
    SCOPED_MESSAGE(request);
    struct process_key key;
    int status = address__process_key(pid, &key);

    if (!process)
        return call__refuse_null();
    *process = NULL;
    if (status)
        return call__fail(MPITRACE_PVAR_ERR_NO_TRACER, "cannot look at process %d: %s", pid,
                          strerror(-status));

    int fd = connect_to(&key);

    if (fd < 0)
        return fd;
    *process = calloc(1, sizeof(**process));
    if (!*process) {
        close(fd);
        return call__fail(MPITRACE_PVAR_ERR_REFUSED, "out of memory");
    }
    **process = (struct mpitrace_pvar_process){
        .lock = PTHREAD_MUTEX_INITIALIZER, .fd = fd, .opener = getpid()};
    message__add_text(&request, REQUEST_OPEN);
    message__add_text(&request, key.text);
    status = call__exchange(*process, &request, NULL);
    if (status)
        mpitrace_pvar_close(process);
    return status;
}

int mpitrace_pvar_close(mpitrace_pvar_process *process)
{
    if (!process || !*process)
        return call__refuse_null();
    for (struct mpitrace_pvar_session *next, *one = (*process)->sessions; one; one = next) {
        next = one->next;
        free(one);
    }
    for (struct description *next, *one = (*process)->descriptions; one; one = next) {
        next = one->next;
        message__clear(&one->reply);
        free(one->group);
        free(one);
    }
    close((*process)->fd);
    free(*process);
    *process = NULL;
    return 0;
}
