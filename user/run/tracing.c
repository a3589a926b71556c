#include "run/tracing.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/collect/agent_checks.h"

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

struct preloads tracing__preloads(const struct trace_request *request)
{
    return (struct preloads){request->capture.no_agent, request->ipm.noop_functions,
                             request->capture.check_buffers &&
                                 !g_getenv("MPITRACE_NO_PROTECTION_KEYS")};
}

static const char *option_that_needs_probes(const struct capture_options *options)
{
    if (options->no_agent)
        return "--no-agent";
    if (options->recorder == RECORDER_PROBES)
        return "--recorder probes";
    if (options->check_buffers && !agent_checks__are_possible())
        return "--check-buffers on this processor and kernel";
    if (options->pair_count)
        return "--pair";
    return options->mode == MODE_SAMPLE ? "--mode sample" : NULL;
}

bool tracing__do_without_bpf(struct capture_options *options, const GError *reason, GError **error)
{
    const char *option = option_that_needs_probes(options);

    if (option && !reason)
        return fail(error, "%s needs probes, which --recorder agent leaves out", option);
    if (option)
        return fail(error, "%s needs probes: %s", option, reason->message);
    options->recorder = RECORDER_AGENT;
    if (reason) {
        log__debug("no probes: %s", reason->message);
        options->without_bpf =
            "Recorded by the agent alone. With BPF, as under sudo, mpitrace can also attach to a "
            "running job, trace static programs and split counters by call.";
    }
    return true;
}

/* A container may give root its capabilities, and refuse BPF all the same. */
static struct session *new_session(struct capture_options options,
                                   const struct session_client *client, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    struct session *session = session__new(&options, client, &refusal);

    if (!session && options.recorder == RECORDER_AUTO &&
        tracing__do_without_bpf(&options, refusal, NULL)) {
        g_autofree char *note = g_strdup_printf(AGENT_ALONE_FORMAT, refusal->message);

        options.without_bpf = g_intern_string(note);
        return session__new(&options, client, error);
    }
    if (!session)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return session;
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
        tracing->session = new_session(request->capture, &client, error);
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
