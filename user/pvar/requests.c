#include "pvar/requests.h"

#include "pvar/session.h"

#define MAX_NAME_BYTES 4096
/* Of all the sessions of one user, in the units of pvar_session__weight(): about 24 MiB. */
#define MAX_USER_WEIGHT (1 << 19)

/* A connection that has opened a process. */
struct client {
    struct subject *subject;
    GHashTable *sessions;
    unsigned last_session;
    uid_t uid;
};

struct exchange {
    struct client *client;
    struct message *request;
    struct message reply;
    GError *error;
};

/* Returns the user's weight after the change. */
static size_t add_weight(uid_t uid, ssize_t change)
{
    static GHashTable *weights;

    weights = weights ?: g_hash_table_new(NULL, NULL);

    size_t weight = GPOINTER_TO_SIZE(g_hash_table_lookup(weights, GUINT_TO_POINTER(uid))) + change;

    g_hash_table_insert(weights, GUINT_TO_POINTER(uid), GSIZE_TO_POINTER(weight));
    return weight;
}

static gboolean drop_session(gpointer unused G_GNUC_UNUSED, gpointer session, gpointer client)
{
    add_weight(((struct client *)client)->uid, -(ssize_t)pvar_session__weight(session));
    pvar_session__free(session);
    return TRUE;
}

static void free_client(gpointer data)
{
    struct client *client = data;

    g_hash_table_foreach_remove(client->sessions, drop_session, client);
    g_hash_table_unref(client->sessions);
    subject__unref(client->subject);
    g_free(client);
}

void requests__open(struct connection *connection, struct subject *subject)
{

    if (!subject) {
        connection__refuse(connection, MPITRACE_PVAR_ERR_NO_TRACER,
                           "this tracer has no such process of yours");
        return;
    }

    struct client *client = g_new0(struct client, 1);

    client->subject = subject__ref(subject);
    client->sessions = g_hash_table_new(NULL, NULL);
    client->uid = connection__caller(connection)->uid;
    g_datalist_set_data_full(connection__data(connection), "pvar", client, free_client);
    connection__reply(connection, NULL);
}

/* Whether the fields that were taken so far were there, and nothing has failed. */
static bool is_sound(struct exchange *exchange)
{
    return !exchange->error &&
           (!exchange->request->broken ||
            pvar__fail(&exchange->error, MPITRACE_PVAR_ERR_REFUSED, "the request is malformed"));
}

static const char *take_name(struct exchange *exchange)
{
    const char *name = message__text(exchange->request);

    exchange->request->broken |= strlen(name) > MAX_NAME_BYTES;
    return *name ? name : NULL;
}

static struct pvar *take_variable_by_name(struct exchange *exchange)
{
    struct subject *subject = exchange->client->subject;
    const char *name = take_name(exchange) ?: "";
    const struct pvar *known = registry__find(subject__registry(subject), name, NULL);

    if (!is_sound(exchange))
        return NULL;
    if (!known || !known->valid || known->unreadable)
        subject__load_library(subject, NULL);
    return registry__find(subject__registry(subject), name, &exchange->error);
}

static struct pvar *take_variable(struct exchange *exchange)
{
    s64 index = (s64)message__number(exchange->request);

    return is_sound(exchange)
               ? registry__at(subject__registry(exchange->client->subject), index, &exchange->error)
               : NULL;
}

static struct pvar_session *find_session(struct exchange *exchange, u64 number)
{
    struct pvar_session *session =
        g_hash_table_lookup(exchange->client->sessions, GSIZE_TO_POINTER(number));

    if (is_sound(exchange) && !session)
        pvar__fail(&exchange->error, MPITRACE_PVAR_ERR_INVALID_SESSION, "there is no such session");
    return session;
}

static void count(struct exchange *exchange)
{
    subject__load_library(exchange->client->subject, NULL);
    message__add_number(&exchange->reply,
                        registry__count(subject__registry(exchange->client->subject)));
}

static void find(struct exchange *exchange)
{
    const struct pvar *variable = take_variable_by_name(exchange);

    if (variable)
        message__add_number(&exchange->reply, variable->index);
}

static void describe(struct exchange *exchange)
{
    const struct pvar *variable = take_variable(exchange);

    if (!variable)
        return;

    const char *texts[] = {variable->name, variable->framework, variable->component,
                           variable->description, variable->unreadable};
    const u64 numbers[] = {variable->verbosity, variable->class, variable->type,
                           variable->bind,      variable->flags, variable->valid};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        message__add_text(&exchange->reply, texts[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        message__add_number(&exchange->reply, numbers[i]);
    for (guint i = 0; variable->enumeration && i < variable->enumeration->len; i++) {
        struct pvar_enumerator item =
            g_array_index(variable->enumeration, struct pvar_enumerator, i);

        message__add_number(&exchange->reply, item.value);
        message__add_text(&exchange->reply, item.name);
    }
}

static void add_values(struct message *reply, const struct pvar *variable,
                       const struct pvar_value *values, guint length)
{
    message__add_number(reply, variable->type);
    for (guint i = 0; i < length; i++) {
        message__add_number(reply, values[i].whole);
        message__add_number(reply, values[i].quality);
        message__add_text(reply, values[i].label);
    }
}

static void query(struct exchange *exchange)
{
    const struct pvar *variable = take_variable_by_name(exchange);
    const char *object = take_name(exchange);
    bool total = message__number(exchange->request);

    if (!is_sound(exchange) || !variable)
        return;

    g_autoptr(GArray) values =
        (total ? pvar__read_bound : pvar__read)(variable, object, &exchange->error);

    if (values)
        add_values(&exchange->reply, variable, (void *)values->data, values->len);
}

static bool has_room(struct exchange *exchange)
{
    return add_weight(exchange->client->uid, 0) < MAX_USER_WEIGHT ||
           pvar__fail(&exchange->error, MPITRACE_PVAR_ERR_REFUSED,
                      "you have too many sessions and handles in this tracer; free some");
}

static void begin_session(struct exchange *exchange)
{
    struct client *client = exchange->client;

    if (!has_room(exchange))
        return;

    struct pvar_session *session = pvar_session__new();

    add_weight(client->uid, (ssize_t)pvar_session__weight(session));
    while (g_hash_table_contains(client->sessions, GUINT_TO_POINTER(++client->last_session)))
        continue;
    g_hash_table_insert(client->sessions, GUINT_TO_POINTER(client->last_session), session);
    message__add_number(&exchange->reply, client->last_session);
}

static void end_session(struct exchange *exchange)
{
    u64 number = message__number(exchange->request);
    struct pvar_session *session = find_session(exchange, number);

    if (session) {
        drop_session(NULL, session, exchange->client);
        g_hash_table_remove(exchange->client->sessions, GSIZE_TO_POINTER(number));
    }
}

static void bind_handle(struct exchange *exchange)
{
    struct pvar_session *session = find_session(exchange, message__number(exchange->request));
    struct pvar *variable = take_variable(exchange);
    const char *object = take_name(exchange);

    if (!is_sound(exchange) || !has_room(exchange))
        return;

    size_t weight = pvar_session__weight(session);
    int number = pvar_session__bind(session, variable, object, &exchange->error);

    if (!number)
        return;
    add_weight(exchange->client->uid, (ssize_t)(pvar_session__weight(session) - weight));
    message__add_number(&exchange->reply, number);
    message__add_number(&exchange->reply,
                        pvar_handle__count(pvar_session__handle(session, number, NULL)));
}

static void unbind_handle(struct exchange *exchange)
{
    struct pvar_session *session = find_session(exchange, message__number(exchange->request));
    s64 number = (s64)message__number(exchange->request);

    if (!is_sound(exchange))
        return;

    size_t weight = pvar_session__weight(session);

    pvar_session__unbind(session, number, &exchange->error);
    add_weight(exchange->client->uid, (ssize_t)(pvar_session__weight(session) - weight));
}

static void tell_shape(struct exchange *exchange)
{
    struct pvar_session *session = find_session(exchange, message__number(exchange->request));
    s64 number = (s64)message__number(exchange->request);
    const struct pvar_handle *handle =
        is_sound(exchange) ? pvar_session__handle(session, number, &exchange->error) : NULL;

    if (handle) {
        message__add_number(&exchange->reply, pvar_handle__count(handle));
        message__add_number(&exchange->reply, pvar_handle__variable(handle)->type);
    }
}

static void apply_to_one(struct exchange *exchange, struct pvar_handle *handle,
                         enum handle_operation operation)
{
    guint length = pvar_handle__count(handle);
    struct pvar_value *values = g_new0(struct pvar_value, length);

    for (guint i = 0; operation == OPERATION_WRITE && i < length; i++)
        values[i].whole = message__number(exchange->request);
    if (is_sound(exchange) && pvar_handle__apply(handle, operation, values, &exchange->error) &&
        (operation == OPERATION_READ || operation == OPERATION_READ_RESET))
        add_values(&exchange->reply, pvar_handle__variable(handle), values, length);
    g_free(values);
}

static void apply(struct exchange *exchange)
{
    struct pvar_session *session = find_session(exchange, message__number(exchange->request));
    s64 number = (s64)message__number(exchange->request);
    u64 operation = message__number(exchange->request);

    exchange->request->broken |= operation >= OPERATION_COUNT;
    if (!is_sound(exchange))
        return;
    if (number == MPITRACE_PVAR_ALL_HANDLES && operation < OPERATION_READ) {
        pvar_session__apply_to_all(session, operation, &exchange->error);
        return;
    }

    struct pvar_handle *handle = pvar_session__handle(session, number, &exchange->error);

    if (handle)
        apply_to_one(exchange, handle, operation);
}

static void serve(struct connection *connection, struct message *request,
                  void (*answer)(struct exchange *exchange))
{
    struct exchange exchange = {.request = request};

    exchange.client = g_datalist_get_data(connection__data(connection), "pvar");
    if (!exchange.client) {
        connection__refuse(connection, MPITRACE_PVAR_ERR_REFUSED, "open a process first");
        return;
    }
    if (exchange.client->subject->source &&
        !connection__may_see(connection, exchange.client->subject->pid)) {
        connection__refuse(connection, MPITRACE_PVAR_ERR_GONE,
                           "the process has ended, or is no longer yours");
        return;
    }
    subject__refresh(exchange.client->subject);
    answer(&exchange);
    if (exchange.error)
        connection__refuse(connection, pvar__status(exchange.error), "%s", exchange.error->message);
    else
        connection__reply(connection, &exchange.reply);
    g_clear_error(&exchange.error);
    message__clear(&exchange.reply);
}

#define ANSWERS(ROW)                                                                               \
    ROW(REQUEST_COUNT, count)                                                                      \
    ROW(REQUEST_FIND, find)                                                                        \
    ROW(REQUEST_INFO, describe)                                                                    \
    ROW(REQUEST_QUERY, query)                                                                      \
    ROW(REQUEST_BEGIN, begin_session)                                                              \
    ROW(REQUEST_END, end_session)                                                                  \
    ROW(REQUEST_BIND, bind_handle)                                                                 \
    ROW(REQUEST_UNBIND, unbind_handle)                                                             \
    ROW(REQUEST_SHAPE, tell_shape)                                                                 \
    ROW(REQUEST_APPLY, apply)
#define HANDLER(name, answer)                                                                      \
    static void serve_##answer(struct connection *connection, struct message *request,             \
                               void *unused G_GNUC_UNUSED)                                         \
    {                                                                                              \
        serve(connection, request, answer);                                                        \
    }
#define KIND(name, answer) {name, serve_##answer},

ANSWERS(HANDLER)

const struct request_kind pvar_requests[] = {ANSWERS(KIND){0}};
