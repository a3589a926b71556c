/* Sessions and handles live in the tracer; these calls only name them. */
#include <stdlib.h>

#include "libpvar/call.h"
#include "pvar/types.h"

static int refuse_session(void)
{
    return call__fail(MPITRACE_PVAR_ERR_INVALID_SESSION, "the session is NULL");
}

static void begin_request(struct message *request, const char *kind, mpitrace_pvar_session session,
                          int subject)
{
    message__add_text(request, kind);
    message__add_number(request, session ? session->number : 0);
    message__add_number(request, subject);
}

static int ask(mpitrace_pvar_session session, const struct message *request, struct message *reply)
{
    return session ? call__exchange(session->process, request, reply) : refuse_session();
}

int mpitrace_pvar_session_create(mpitrace_pvar_process process, mpitrace_pvar_session *session)
{
    SCOPED_MESSAGE(request);
    SCOPED_MESSAGE(reply);

    if (!process || !session)
        return call__refuse_null();
    *session = NULL;
    message__add_text(&request, REQUEST_BEGIN);

    int status = call__exchange(process, &request, &reply);

    if (status)
        return status;
    *session = malloc(sizeof(**session));
    if (!*session)
        return call__fail(MPITRACE_PVAR_ERR_REFUSED, "out of memory");
    pthread_mutex_lock(&process->lock);
    **session = (struct mpitrace_pvar_session){process->sessions, process, message__number(&reply)};
    process->sessions = *session;
    pthread_mutex_unlock(&process->lock);
    return 0;
}

int mpitrace_pvar_session_free(mpitrace_pvar_session *session)
{
    SCOPED_MESSAGE(request);

    if (!session || !*session)
        return refuse_session();

    mpitrace_pvar_process process = (*session)->process;
    mpitrace_pvar_session *link = &process->sessions;

    message__add_text(&request, REQUEST_END);
    message__add_number(&request, (*session)->number);
    pthread_mutex_lock(&process->lock);
    while (*link != *session)
        link = &(*link)->next;
    *link = (*session)->next;
    pthread_mutex_unlock(&process->lock);
    free(*session);
    *session = NULL;
    return call__exchange(process, &request, NULL);
}

int mpitrace_pvar_handle_alloc(mpitrace_pvar_session session, int index, const char *object,
                               mpitrace_pvar_handle *handle, int *count)
{
    SCOPED_MESSAGE(request);
    SCOPED_MESSAGE(reply);

    if (!handle || !count)
        return call__refuse_null();
    begin_request(&request, REQUEST_BIND, session, index);
    message__add_text(&request, object);

    int status = ask(session, &request, &reply);

    *handle = status ? 0 : (int)message__number(&reply);
    *count = status ? 0 : (int)message__number(&reply);
    return status ?: call__check(&reply);
}

int mpitrace_pvar_handle_free(mpitrace_pvar_session session, mpitrace_pvar_handle *handle)
{
    SCOPED_MESSAGE(request);

    if (!handle)
        return call__refuse_null();
    begin_request(&request, REQUEST_UNBIND, session, *handle);
    *handle = 0;
    return ask(session, &request, NULL);
}

static int apply(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                 enum handle_operation operation, struct message *reply)
{
    SCOPED_MESSAGE(request);

    begin_request(&request, REQUEST_APPLY, session, handle);
    message__add_number(&request, operation);
    return ask(session, &request, reply);
}

int mpitrace_pvar_start(mpitrace_pvar_session session, mpitrace_pvar_handle handle)
{
    return apply(session, handle, OPERATION_START, NULL);
}

int mpitrace_pvar_stop(mpitrace_pvar_session session, mpitrace_pvar_handle handle)
{
    return apply(session, handle, OPERATION_STOP, NULL);
}

int mpitrace_pvar_reset(mpitrace_pvar_session session, mpitrace_pvar_handle handle)
{
    return apply(session, handle, OPERATION_RESET, NULL);
}

static int read_into(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                     enum handle_operation operation, char *buffer)
{
    SCOPED_MESSAGE(reply);
    uint64_t worst = QUALITY_EXACT;

    if (!buffer)
        return call__refuse_null();

    int status = apply(session, handle, operation, &reply);

    if (status)
        return status;
    for (size_t bytes = pvar_type__bytes((int)message__number(&reply)); message__has_more(&reply);
         buffer += bytes) {
        uint64_t bits = message__number(&reply), quality = message__number(&reply);

        message__text(&reply);
        if (quality < QUALITY_UNKNOWN)
            memcpy(buffer, &bits, bytes);
        worst = quality > worst ? quality : worst;
    }
    return call__check(&reply) ?: call__status_of(worst);
}

int mpitrace_pvar_read(mpitrace_pvar_session session, mpitrace_pvar_handle handle, void *buffer)
{
    return read_into(session, handle, OPERATION_READ, buffer);
}

int mpitrace_pvar_readreset(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                            void *buffer)
{
    return read_into(session, handle, OPERATION_READ_RESET, buffer);
}

int mpitrace_pvar_write(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                        const void *buffer)
{
    SCOPED_MESSAGE(request);
    SCOPED_MESSAGE(shape);

    if (!buffer)
        return call__refuse_null();
    begin_request(&request, REQUEST_SHAPE, session, handle);

    int status = ask(session, &request, &shape);

    if (status)
        return status;

    uint64_t count = message__number(&shape);
    int type = (int)message__number(&shape);

    message__clear(&request);
    begin_request(&request, REQUEST_APPLY, session, handle);
    message__add_number(&request, OPERATION_WRITE);
    for (uint64_t i = 0; i < count; i++)
        message__add_number(
            &request, pvar_type__widen(type, (const char *)buffer + i * pvar_type__bytes(type)));
    return ask(session, &request, NULL);
}
