#include "pvar/session.h"

#include "base/clock.h"

/* One request can act on them all, and must not hold the tracer up. */
#define MAX_HANDLES 1024
#define MAX_ELEMENTS (1 << 18)
#define MAX_ALL_HANDLES_NS SECOND_NS

struct pvar_session {
    GHashTable *handles;
    int last_number;
    size_t elements;
};

struct pvar_session *pvar_session__new(void)
{
    struct pvar_session *session = g_new0(struct pvar_session, 1);

    session->handles = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pvar_handle__free);
    return session;
}

void pvar_session__free(struct pvar_session *session)
{
    g_hash_table_unref(session->handles);
    g_free(session);
}

int pvar_session__bind(struct pvar_session *session, struct pvar *variable, const char *object,
                       GError **error)
{
    if (g_hash_table_size(session->handles) == MAX_HANDLES || session->elements >= MAX_ELEMENTS ||
        session->last_number == G_MAXINT)
        return pvar__fail(error, MPITRACE_PVAR_ERR_REFUSED,
                          "a session may have %d handles and %d elements; free some", MAX_HANDLES,
                          MAX_ELEMENTS);

    struct pvar_handle *handle = pvar_handle__new(variable, object, error);

    if (!handle)
        return 0;
    session->elements += pvar_handle__count(handle);
    g_hash_table_insert(session->handles, GINT_TO_POINTER(++session->last_number), handle);
    return session->last_number;
}

struct pvar_handle *pvar_session__handle(const struct pvar_session *session, s64 number,
                                         GError **error)
{
    struct pvar_handle *handle = g_hash_table_lookup(session->handles, GSIZE_TO_POINTER(number));

    if (!handle)
        pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_HANDLE, "the session has no handle %lld",
                   number);
    return handle;
}

bool pvar_session__unbind(struct pvar_session *session, s64 number, GError **error)
{
    const struct pvar_handle *handle = pvar_session__handle(session, number, error);

    if (!handle)
        return false;
    session->elements -= pvar_handle__count(handle);
    return g_hash_table_remove(session->handles, GSIZE_TO_POINTER(number));
}

size_t pvar_session__weight(const struct pvar_session *session)
{
    return session->elements + 8 * (1 + g_hash_table_size(session->handles));
}

bool pvar_session__apply_to_all(struct pvar_session *session, enum handle_operation operation,
                                GError **error)
{
    GHashTableIter handles;
    gpointer handle;
    u64 end_ns = clock__now_ns() + MAX_ALL_HANDLES_NS;
    bool all_done = true;

    g_hash_table_iter_init(&handles, session->handles);
    while (g_hash_table_iter_next(&handles, NULL, &handle)) {
        if (clock__now_ns() > end_ns)
            return all_done &&
                   pvar__fail(error, MPITRACE_PVAR_ERR_REFUSED,
                              "the session's handles take too long together; name them one by one");
        if (pvar_handle__allows(handle, operation, NULL))
            all_done &= pvar_handle__apply(handle, operation, NULL, all_done ? error : NULL);
    }
    return all_done;
}
