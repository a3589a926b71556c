#include "run/delegate.h"

#include <errno.h>
#include <glib-unix.h>
#include <math.h>
#include <sys/mman.h>

#include "base/log.h"
#include "live/monitor_protocol.h"
#include "socket/client.h"

struct delegate {
    int fd;         /* negative before the beginning, and once no more will come */
    bool has_begun; /* or has been ended */
    guint source;
    struct session_client client;
    GHashTable *checkpoints; /* the latest of each running job, as GBytes by key */
};

struct delegate *delegate__new(void)
{
    int fd = client__connect(monitor_socket_path());
    struct delegate *delegate;

    if (fd < 0)
        return NULL;
    /* The monitor hangs up on a caller that is silent, as this is while it tries a slow disk. */
    close(fd);
    delegate = g_new0(struct delegate, 1);
    delegate->fd = -1;
    delegate->checkpoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    return delegate;
}

static void hang_up(struct delegate *delegate)
{
    g_clear_handle_id(&delegate->source, g_source_remove);
    if (delegate->fd >= 0)
        close(delegate->fd);
    delegate->fd = -1;
}

void delegate__free(struct delegate *delegate)
{
    hang_up(delegate);
    g_hash_table_unref(delegate->checkpoints);
    g_free(delegate);
}

static bool can_be_honoured(const char *word)
{
    static const char *const names[] = {
        "--output",      "--report",       "--duration",       "--verbose", "--overhead",
        "--exact",       "--mode",         "--leaks",          "--format",  "--ipm-log",
        "--syslog",      "--suppressions", "--error-exitcode", "--noop",    "--ipm-logdir",
        "--ipm-outfile", "--no-agent"};

    if (word[1] != '-')
        return strchr("o", word[1 + strspn(word + 1, "v")]);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!strncmp(word, names[i], strcspn(word, "=")))
            return true;
    }
    return false;
}

bool delegate__check_options(char **words, char **command, GError **error)
{
    for (; words < command; words++) {
        if (**words == '-' && !can_be_honoured(*words))
            return fail(error,
                        "%.*s is not possible through the monitor; leave it out, or use sudo or "
                        "--recorder agent",
                        (int)strcspn(*words, "="), *words);
    }
    return true;
}

static struct record *load(GBytes *bytes)
{
    int fd = memfd_create("record", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(GError) error = NULL;
    size_t length = g_bytes_get_size(bytes);
    struct record *record = NULL;

    if (fd < 0 || write(fd, g_bytes_get_data(bytes, NULL), length) != (ssize_t)length)
        fail(&error, "%s", g_strerror(errno));
    else
        record = record__load(path, &error);
    if (error)
        log__error("cannot take a record from the monitor: %s", error->message);
    if (fd >= 0)
        close(fd);
    return record;
}

static void take_record(struct delegate *delegate, enum run_news news, struct message *reply)
{
    const struct session_client *client = &delegate->client;
    size_t length;
    const void *data = message__bytes(reply, &length);
    g_autoptr(GBytes) bytes = g_bytes_new(data, length);
    struct record *record = load(bytes);

    if (record && news == NEWS_JOB_ENDED) {
        g_hash_table_remove(delegate->checkpoints, record->job_key);
        client->job_ended(record, client->context);
    } else if (record) {
        g_hash_table_insert(delegate->checkpoints, (char *)record->job_key,
                            g_steal_pointer(&bytes));
        if (news == NEWS_SNAPSHOT)
            client->snapshot_taken(record, client->context);
        else
            client->checkpoint_taken(record, client->context);
    }
}

static void end_with_checkpoint(gpointer key G_GNUC_UNUSED, gpointer bytes, gpointer data)
{
    const struct delegate *delegate = data;
    struct record *record = load(bytes);

    if (!record)
        return;
    record__add_note(record, "This is a checkpoint: the monitor went away before the job ended.");
    delegate->client.job_ended(record, delegate->client.context);
}

static void take_news(struct delegate *delegate)
{
    SCOPED_MESSAGE(reply);
    int status = client__receive(delegate->fd, &reply);
    enum run_news news = status || message__number(&reply) ? NEWS_NO_MORE : message__number(&reply);

    if (status)
        log__warning("lost the monitor (%s); the job goes on", g_strerror(-status));
    if (news == NEWS_NO_MORE) {
        hang_up(delegate);
        g_hash_table_foreach(delegate->checkpoints, end_with_checkpoint, delegate);
    } else if (news != NEWS_NOTHING) {
        take_record(delegate, news, &reply);
    }
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer delegate)
{
    take_news(delegate);
    return G_SOURCE_CONTINUE;
}

static bool ask_to_begin(int fd, const struct trace_request *request, const char *marker,
                         GError **error)
{
    const struct capture_options *options = &request->capture;
    bool has_budget = request->mode_option && !strcmp(request->mode_option, "overhead");
    SCOPED_MESSAGE(message);
    int status;

    if (options->mode == MODE_SAMPLE)
        return fail(error, "--mode sample is not possible through the monitor; use sudo");
    message__add_text(&message, REQUEST_RUN_BEGIN);
    message__add_text(&message, marker);
    message__add_number(&message, options->mode == MODE_EXACT);
    message__add_number(
        &message, has_budget ? (u64)ceil(options->budget_percent * BUDGET_UNITS_PER_PERCENT) : 0);
    message__add_number(&message, options->leaks);
    status = fd < 0 ? fd : client__send(fd, &message) ?: client__receive(fd, &message);
    if (status)
        return fail(error, "the monitor does not answer: %s; try again, or use sudo",
                    g_strerror(-status));
    return !message__number(&message) ||
           fail(error, "%s; ask for less, or use sudo", message__text(&message));
}

bool delegate__begin(struct delegate *delegate, const struct trace_request *request,
                     const char *marker, const struct session_client *client, GError **error)
{
    if (delegate->has_begun)
        return true;
    delegate->fd = client__connect(monitor_socket_path());
    delegate->has_begun = ask_to_begin(delegate->fd, request, marker, error);
    if (!delegate->has_begun) {
        hang_up(delegate);
        return false;
    }
    for (guint i = 0; i < request->ipm.probe_variables->len; i++)
        log__warning("%s is ignored: the monitor decides what is probed; use sudo for it",
                     (char *)request->ipm.probe_variables->pdata[i]);
    delegate->client = *client;
    delegate->source = g_unix_fd_add(delegate->fd, G_IO_IN, on_readable, delegate);
    return true;
}

/* If this fails, so does the next read, which reports it. */
static void ask(const struct delegate *delegate, const char *kind, bool flag)
{
    SCOPED_MESSAGE(request);

    message__add_text(&request, kind);
    message__add_number(&request, flag);
    if (delegate->fd >= 0)
        client__send(delegate->fd, &request);
}

void delegate__snapshot(struct delegate *delegate)
{
    ask(delegate, REQUEST_RUN_SNAPSHOT, false);
}

void delegate__end(struct delegate *delegate, bool wait_for_stragglers)
{
    delegate->has_begun = true;
    ask(delegate, REQUEST_RUN_END, wait_for_stragglers);
    while (delegate->fd >= 0)
        take_news(delegate);
}
