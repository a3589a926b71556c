#include "run/tracing.h"

#include "base/clock.h"

/* A launcher that has signalled its ranks may exit a moment before they do. */
#define STRAGGLER_WAIT_MS 500

static gboolean stop(gpointer data)
{
    struct tracing *tracing = data;

    if (tracing->delegate)
        delegate__end(tracing->delegate, false);
    if (tracing->session)
        session__finish(tracing->session);
    g_clear_pointer(&tracing->session, session__free);
    return G_SOURCE_REMOVE;
}

bool tracing__start(struct tracing *tracing, const struct trace_request *request, GError **error)
{
    struct session_client client;

    tracing->request = request;
    tracing->delivery = delivery__new(request, error);
    if (!tracing->delivery)
        return false;
    client = delivery__client(tracing->delivery);
    if (!tracing->delegate)
        tracing->session = session__new(&request->capture, &client, error);
    if (!tracing->delegate && !tracing->session) {
        g_clear_pointer(&tracing->delivery, delivery__free);
        return false;
    }
    if (request->duration_ns)
        g_timeout_add(MIN(request->duration_ns / MILLISECOND_NS, G_MAXUINT), stop, tracing);
    return true;
}

bool tracing__follow(struct tracing *tracing, pid_t pid, char **command, const char *marker,
                     GError **error)
{
    if (tracing->delegate) {
        struct session_client client = delivery__client(tracing->delivery);

        return delegate__begin(tracing->delegate, tracing->request, marker, &client, error);
    }
    return !tracing->session || session__follow(tracing->session, pid, command, marker, error);
}

void tracing__snapshot(struct tracing *tracing)
{
    if (tracing->delegate)
        delegate__snapshot(tracing->delegate);
    if (tracing->session)
        session__snapshot(tracing->session);
}

static gboolean on_stragglers_late(gpointer tracing)
{
    ((struct tracing *)tracing)->stop_waiting = true;
    return G_SOURCE_REMOVE;
}

struct delivery_outcome tracing__finish(struct tracing *tracing)
{
    struct delivery_outcome outcome;

    g_timeout_add(STRAGGLER_WAIT_MS, on_stragglers_late, tracing);
    while (tracing->session && session__status(tracing->session).ranks && !tracing->stop_waiting)
        g_main_context_iteration(NULL, TRUE);
    if (tracing->delegate)
        delegate__end(tracing->delegate, true);
    g_clear_pointer(&tracing->delegate, delegate__free);
    stop(tracing);
    outcome = delivery__print_summaries(tracing->delivery, stderr);
    g_clear_pointer(&tracing->delivery, delivery__free);
    return outcome;
}
