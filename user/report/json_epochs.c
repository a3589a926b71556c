#include "report/json_epochs.h"

#include "base/emit.h"
#include "report/json_parts.h"
#include "report/nodes.h"

static void write_calls(GString *json, const struct series *series, guint epoch)
{
    emit__open(json, "calls", '{');
    FOR_EACH_ELEMENT (struct call_series, call, series->calls) {
        struct figures figures;

        call_series__figures(call, epoch, epoch + 1, &figures);
        if (!figures__any(&figures))
            continue;
        emit__key(json, call->name);
        emit__open(json, NULL, '{');
        emit__u64(json, "count", figures.count);
        emit__u64(json, "time_ns", figures__total_ns(&figures));
        emit__u64_or_null(json, "bytes_sent", figures.bytes_sent, !figures.unsized);
        emit__u64_or_null(json, "bytes_received", figures.bytes_received,
                          !figures.unsized && !figures.hidden_receives);
        emit__bool(json, "estimated", figures__is_estimated(&figures));
        emit__u64(json, "time_error_ns", figures.sampled_error_ns);
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

static void write_classes(GString *json, const struct series *series, const GPtrArray *classes,
                          guint epoch)
{
    emit__open(json, "class_ns", '{');
    for (guint i = 0; i < classes->len; i++) {
        emit__key(json, classes->pdata[i]);
        emit__u64(json, NULL, series__class_time(series, classes->pdata[i], epoch).time_ns);
    }
    emit__close(json, '}');
}

static void write_levels(GString *json, const struct series *series, guint epoch)
{
    u64 memory_bytes = series__at(series->memory_bytes, epoch);

    emit__u64_or_null(json, "memory_bytes", memory_bytes, memory_bytes > 0);
    emit__open(json, "live_handles", '{');
    FOR_EACH_ELEMENT (struct handle_series, handles, series->handles) {
        emit__key(json, handles->kind);
        emit__u64(json, NULL, series__at(handles->live, epoch));
    }
    emit__close(json, '}');
}

void json_epochs__series(GString *json, const struct rank *rank)
{
    const struct series *series = &rank->series;
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    u64 start_unix_ns = rank->start_unix_ns;

    FOR_EACH_ELEMENT (struct call_series, call, series->calls) {
        if (!g_ptr_array_find(classes, call->class_name, NULL))
            g_ptr_array_add(classes, (gpointer)call->class_name);
    }
    emit__u64_or_null(json, "epoch_ns", series->epoch_ns, series->epoch_ns > 0);
    emit__open(json, "epochs", '[');
    for (guint epoch = 0; epoch < series__length(series); epoch++) {
        emit__open(json, NULL, '{');
        emit__u64(json, "start_unix_ns", start_unix_ns);
        emit__u64(json, "wall_ns", series__at(series->wall_ns, epoch));
        emit__u64(json, "mpi_ns",
                  capped_sum(series__at(series->mpi_ns, epoch),
                             series__at(series->mpi_sampled_ns, epoch)));
        emit__bool(json, "estimated", series__is_estimated(series, epoch));
        emit__u64(json, "mpi_error_ns", series__at(series->mpi_sampled_error_ns, epoch));
        write_classes(json, series, classes, epoch);
        write_calls(json, series, epoch);
        write_levels(json, series, epoch);
        emit__close(json, '}');
        start_unix_ns += series__at(series->wall_ns, epoch);
    }
    emit__close(json, ']');
}

void json_epochs__window(GString *json, const struct window *window)
{
    if (!window->is_set) {
        emit__null(json, "window");
        return;
    }
    emit__open(json, "window", '{');
    emit__u64(json, "from_ns", window->from_ns);
    emit__u64(json, "to_ns", window->to_ns);
    emit__close(json, '}');
}

static void write_network(GString *json, const struct node *node)
{
    if (!node->network_known) {
        emit__null(json, "network");
        return;
    }
    emit__open(json, "network", '{');
    FOR_EACH_ELEMENT (struct interface, interface, node->interfaces) {
        emit__key(json, interface->name);
        emit__open(json, NULL, '{');
        emit__u64(json, "bytes_sent", interface->sent_bytes);
        emit__u64(json, "bytes_received", interface->received_bytes);
        emit__close(json, '}');
    }
    emit__close(json, '}');
}

void json_epochs__nodes(GString *json, const struct record *record)
{
    g_autoptr(GPtrArray) nodes = nodes__new(record);

    emit__open(json, "nodes", '[');
    for (guint i = 0; i < nodes->len && !record->window.is_set; i++) {
        const struct node *node = nodes->pdata[i];

        emit__open(json, NULL, '{');
        emit__string(json, "host", node->host);
        write_network(json, node);
        json_parts__ranks(json, "ranks_sharing_cpus", node->sharing);
        emit__close(json, '}');
    }
    emit__close(json, ']');
}
