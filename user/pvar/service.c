#include "pvar/service.h"

#include "base/log.h"
#include "pvar/protocol.h"
#include "pvar/requests.h"
#include "socket/address.h"

struct service {
    struct server *server;
    GPtrArray *subjects;
    GArray *entrances; /* struct entrance, one for each subject */
};

struct entrance {
    struct process_key key;
    struct listener *listener;
};

/* By the text of its struct process_key; NULL also if the caller may not see it. */
static struct subject *find_subject(const struct service *service,
                                    const struct connection *connection, const char *key)
{
    for (guint i = 0; *key && i < service->subjects->len; i++) {
        struct subject *subject = service->subjects->pdata[i];

        if (!strcmp(g_array_index(service->entrances, struct entrance, i).key.text, key) &&
            connection__may_see(connection, subject->pid))
            return subject;
    }
    return NULL;
}

static void open_process(struct connection *connection, struct message *request, void *service)
{
    requests__open(connection, find_subject(service, connection, message__text(request)));
}

struct service *service__new(GError **error)
{
    static const struct request_kind kinds[] = {{REQUEST_OPEN, open_process}, {0}};
    struct server *server = server__new(error);

    if (!server)
        return NULL;

    struct service *service = g_new0(struct service, 1);

    service->server = server;
    service->subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject__unref);
    service->entrances = g_array_new(FALSE, FALSE, sizeof(struct entrance));
    server__add_kinds(server, kinds, service);
    server__add_kinds(server, pvar_requests, NULL);
    return service;
}

void service__free(struct service *service)
{
    if (!service)
        return;
    server__free(service->server);
    g_ptr_array_unref(service->subjects);
    g_array_unref(service->entrances);
    g_free(service);
}

struct server *service__server(const struct service *service)
{
    return service->server;
}

struct subject *service__add(struct service *service, const struct subject *description)
{
    struct subject *subject = subject__new(description);
    struct entrance entrance = {0};
    g_autoptr(GError) error = NULL;

    if (!address__process_key(subject->pid, &entrance.key)) {
        g_autofree char *ending = g_uuid_string_random();
        g_autofree char *address =
            g_strdup_printf(TRACER_ADDRESS_FORMAT "%s", entrance.key.text, ending);

        entrance.listener = server__listen(service->server, address, &error);
    }
    if (error)
        log__warning("the variables of process %d cannot be read: %s", subject->pid,
                     error->message);
    g_ptr_array_add(service->subjects, subject);
    g_array_append_val(service->entrances, entrance);
    return subject;
}

void service__remove(struct service *service, struct subject *subject)
{
    guint index;

    if (!g_ptr_array_find(service->subjects, subject, &index))
        return;
    subject__end(subject);
    g_clear_pointer(&g_array_index(service->entrances, struct entrance, index).listener,
                    listener__close);
    g_array_remove_index(service->entrances, index);
    g_ptr_array_remove_index(service->subjects, index);
}

const GPtrArray *service__subjects(const struct service *service)
{
    return service->subjects;
}
