/* The counters hang from static variables, which lie near an exported one and are known by form. */
#include "mpi/opal_monitoring.h"

#include "base/log.h"

#define NEARBY_WORDS 256
#define MAX_HASH_PROBES 4096

struct hash_table {
    u64 class, references;
    u64 elements, capacity;
};

struct hash_element {
    s32 used;
    u64 key, key_bytes, value;
};

struct comm_figures {
    u64 class, references;
    u64 ranks, name, state;
    u64 comm;
    u64 counters[COMM_COUNTER_COUNT];
};

static u64 find_switch(const struct opal *opal, u64 getter)
{
    const struct mapping *mapping = space__mapping_at(opal->mpi.space, getter);

    if (!mapping || mapping->gone)
        return 0;
    return target__variable(&(struct target){mapping->module, opal->mpi.space, mapping->bias},
                            "mca_common_monitoring_enabled");
}

bool monitoring__is_enabled(const struct opal *opal, u64 getter)
{
    return target__u32(&opal->mpi, find_switch(opal, getter)) != 0;
}

/* Words that cannot be read are 0. */
static bool read_nearby(const struct opal *opal, u64 getter, u64 words[NEARBY_WORDS],
                        GError **error)
{
    u64 first = (find_switch(opal, getter) & ~7ULL) - NEARBY_WORDS / 2 * sizeof(u64);

    for (size_t i = 0; i < NEARBY_WORDS; i++)
        words[i] = target__pointer(&opal->mpi, first + i * sizeof(u64));
    return monitoring__is_enabled(opal, getter) || fail(error, "monitoring has ended");
}

/* One pointer for each array, and one for the histograms after them, in either order. */
static u64 find_arrays(const u64 words[NEARBY_WORDS], u64 array_bytes)
{
    for (size_t first = 0; first + PEER_COUNTER_COUNT < NEARBY_WORDS; first++) {
        const u64 *run = &words[first];
        u64 step = run[1] - run[0];
        size_t length = 1;

        while (length < PEER_COUNTER_COUNT && run[length + 1] - run[length] == step)
            length++;
        if (length == PEER_COUNTER_COUNT && (step == array_bytes || step == -array_bytes))
            return MIN(run[0], run[PEER_COUNTER_COUNT]);
    }
    return 0;
}

bool monitoring__read_peers(struct opal *opal, u64 getter, u64 comm, unsigned peer_counter,
                            GArray *values, GError **error)
{
    u32 size = opal__peer_count(opal, comm);
    u64 words[NEARBY_WORDS], array_bytes = size * sizeof(u64);

    if (comm != opal->layout.comm_world)
        return fail(error, "Open MPI keeps it for MPI_COMM_WORLD only");
    if (!read_nearby(opal, getter, words, error))
        return false;

    u64 arrays = size ? find_arrays(words, array_bytes) : 0;

    g_array_set_size(values, size);
    if (!arrays || space__read(opal->mpi.space, arrays + peer_counter * array_bytes, values->data,
                               array_bytes))
        return fail(error, "the monitoring counters were not found in the process's memory");
    return true;
}

/* The table is keyed by the communicator's address, and probed linearly. */
static u64 look_up(const struct opal *opal, u64 address, u64 key)
{
    struct hash_table table;
    struct hash_element element;

    if (space__read(opal->mpi.space, address, &table, sizeof(table)) || !table.capacity)
        return 0;
    for (u64 probe = 0; probe < MAX_HASH_PROBES; probe++) {
        u64 slot = (key % table.capacity + probe) % table.capacity;

        if (space__read(opal->mpi.space, table.elements + slot * sizeof(element), &element,
                        sizeof(element)) ||
            !element.used)
            break;
        if (element.key == key)
            return element.value;
    }
    return 0;
}

bool monitoring__read_comm(struct opal *opal, u64 getter, u64 comm, unsigned comm_counter,
                           GArray *values, GError **error)
{
    u64 words[NEARBY_WORDS];
    struct comm_figures figures;

    if (!read_nearby(opal, getter, words, error))
        return false;
    for (size_t i = 0, tables = 0; i < NEARBY_WORDS && tables < 8; i++) {
        if (!opal__is_a(opal, words[i], "opal_hash_table_t"))
            continue;
        tables++;

        u64 address = look_up(opal, words[i], comm);

        if (opal__is_a(opal, address, "mca_monitoring_coll_data_t") &&
            !space__read(opal->mpi.space, address, &figures, sizeof(figures)) &&
            figures.comm == comm) {
            g_array_append_val(values, figures.counters[comm_counter]);
            return true;
        }
    }
    return fail(error, "the communicator's collectives are not being monitored");
}
