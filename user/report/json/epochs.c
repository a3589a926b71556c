#include "base/json_writer.h"
#include "report/analysis/nodes.h"
#include "report/json/members.h"

static void write_calls(GString *json, const struct series *series, guint epoch)
{
    json__open(json, "calls", '{');
    FOR_EACH_ELEMENT (struct call_series, call, series->calls) {
        struct figures figures;

        call_series__figures(call, epoch, epoch + 1, &figures);
        if (!figures__any(&figures))
            continue;
        json__open_named(json, call->name);
        json__u64(json, "count", figures.count);
        json__u64(json, "time_ns", figures__total_ns(&figures));
        json__u64_or_null(json, "bytes_sent", figures.bytes_sent, !figures.unsized);
        json__u64_or_null(json, "bytes_received", figures.bytes_received,
                          !figures.unsized && !figures.hidden_receives);
        json__bool(json, "estimated", figures__is_estimated(&figures));
        json__u64(json, "time_error_ns", figures.sampled_error_ns);
        json__bool(json, "count_is_lower_bound", figures.partial);
        json__close(json, '}');
    }
    json__close(json, '}');
}

static void write_classes(GString *json, const struct series *series, const GPtrArray *classes,
                          guint epoch)
{
    json__open(json, "class_ns", '{');
    for (guint i = 0; i < classes->len; i++) {
        json__key(json, classes->pdata[i]);
        json__u64(json, NULL, series__class_time(series, classes->pdata[i], epoch).time_ns);
    }
    json__close(json, '}');
}

static void write_levels(GString *json, const struct series *series, guint epoch)
{
    u64 memory_bytes = series__at(series->memory_bytes, epoch);

    json__u64_or_null(json, "memory_bytes", memory_bytes, memory_bytes > 0);
    json__open(json, "live_handles", '{');
    FOR_EACH_ELEMENT (struct handle_series, handles, series->handles) {
        json__key(json, handles->kind);
        json__u64(json, NULL, series__at(handles->live, epoch));
    }
    json__close(json, '}');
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
    json__u64_or_null(json, "epoch_ns", series->epoch_ns, series->epoch_ns > 0);
    json__open(json, "epochs", '[');
    for (guint epoch = 0; epoch < series__length(series); epoch++) {
        json__open(json, NULL, '{');
        json__u64(json, "start_unix_ns", start_unix_ns);
        json__u64(json, "wall_ns", series__at(series->wall_ns, epoch));
        json__u64(json, "mpi_ns", series__mpi_ns(series, epoch));
        json__bool(json, "estimated", series__is_estimated(series, epoch));
        json__u64(json, "mpi_error_ns", series__at(series->mpi_sampled_error_ns, epoch));
        write_classes(json, series, classes, epoch);
        write_calls(json, series, epoch);
        write_levels(json, series, epoch);
        json__close(json, '}');
        start_unix_ns += series__at(series->wall_ns, epoch);
    }
    json__close(json, ']');
}

void json_epochs__window(GString *json, const struct window *window)
{
    if (!json__open_or_null(json, "window", window->is_set))
        return;
    json__u64(json, "from_ns", window->from_ns);
    json__u64(json, "to_ns", window->to_ns);
    json__close(json, '}');
}

static void write_network(GString *json, const struct node *node)
{
    if (!json__open_or_null(json, "network", node->network_known))
        return;
    FOR_EACH_ELEMENT (struct interface, interface, node->interfaces) {
        json__open_named(json, interface->name);
        json__u64(json, "bytes_sent", interface->sent_bytes);
        json__u64(json, "bytes_received", interface->received_bytes);
        json__close(json, '}');
    }
    json__close(json, '}');
}

void json_epochs__nodes(GString *json, const struct record *record)
{
    g_autoptr(GPtrArray) nodes = nodes__new(record);

    json__open(json, "nodes", '[');
    for (guint i = 0; i < nodes->len && !record->window.is_set; i++) {
        const struct node *node = nodes->pdata[i];

        json__open(json, NULL, '{');
        json__string(json, "host", node->host);
        write_network(json, node);
        json_parts__ranks(json, "ranks_sharing_cpus", node->sharing);
        json__close(json, '}');
    }
    json__close(json, ']');
}
