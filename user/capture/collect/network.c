#include "capture/collect/network.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* In a line of /proc/net/dev, after the name and its colon. */
enum {
    RECEIVED_BYTES = 0,
    SENT_BYTES = 8
};

struct network_meter {
    ino_t namespace;
    FILE *counters;   /* open throughout, which keeps the namespace after its last process */
    GArray *at_start; /* struct interface */
};

static bool parse_interface(char *line, struct interface *interface)
{
    char *rest = strchr(line, ':');
    u64 fields[SENT_BYTES + 1];

    if (!rest)
        return false;
    *rest++ = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = g_ascii_strtoull(rest, &rest, 10);
    *interface = (struct interface){g_intern_string(g_strstrip(line)), fields[SENT_BYTES],
                                    fields[RECEIVED_BYTES]};
    return true;
}

static GArray *read_interfaces(FILE *counters)
{
    GArray *interfaces = g_array_new(FALSE, FALSE, sizeof(struct interface));
    struct interface interface;
    char line[512];

    rewind(counters);
    while (fgets(line, sizeof(line), counters)) {
        if (parse_interface(line, &interface))
            g_array_append_val(interfaces, interface);
    }
    return interfaces;
}

static void free_meter(gpointer data)
{
    struct network_meter *meter = data;

    fclose(meter->counters);
    g_array_unref(meter->at_start);
    g_free(meter);
}

void network__meter(struct tracee *tracee)
{
    g_autofree char *namespace_path = g_strdup_printf("/proc/%d/ns/net", tracee->pid);
    g_autofree char *counters_path = g_strdup_printf("/proc/%d/net/dev", tracee->pid);
    struct job *job = tracee->job;
    struct stat namespace;
    FILE *counters;

    if (stat(namespace_path, &namespace))
        return;
    if (!job->networks)
        job->networks = g_ptr_array_new_with_free_func(free_meter);
    FOR_EACH (struct network_meter, meter, job->networks) {
        if (meter->namespace == namespace.st_ino) {
            tracee->network = meter;
            return;
        }
    }
    tracee->network = NULL;
    counters = fopen(counters_path, "re");
    if (!counters)
        return;
    tracee->network = g_new(struct network_meter, 1);
    *tracee->network =
        (struct network_meter){namespace.st_ino, counters, read_interfaces(counters)};
    g_ptr_array_add(job->networks, tracee->network);
}

/* An interface that is new, or was made anew, began at zero. */
static void subtract_start(const GArray *at_start, struct interface *now)
{
    for (guint i = 0; i < at_start->len; i++) {
        const struct interface *start = &g_array_index(at_start, struct interface, i);

        if (start->name == now->name && start->sent_bytes <= now->sent_bytes &&
            start->received_bytes <= now->received_bytes) {
            now->sent_bytes -= start->sent_bytes;
            now->received_bytes -= start->received_bytes;
        }
    }
}

static void measure(const struct network_meter *meter, struct network *network)
{
    g_autoptr(GArray) interfaces = read_interfaces(meter->counters);

    network->known = interfaces->len > 0;
    for (guint i = 0; i < interfaces->len; i++) {
        struct interface *interface = &g_array_index(interfaces, struct interface, i);

        subtract_start(meter->at_start, interface);
        if (interface->sent_bytes || interface->received_bytes)
            g_array_append_val(network->interfaces, *interface);
        if (strcmp(interface->name, "lo") != 0) {
            network->sent_bytes += interface->sent_bytes;
            network->received_bytes += interface->received_bytes;
        }
    }
}

void network__harvest(const struct tracee *tracee, GHashTable *measured, struct network *network)
{
    if (tracee->network && g_hash_table_add(measured, tracee->network))
        measure(tracee->network, network);
}
