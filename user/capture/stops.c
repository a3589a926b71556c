#include "capture/stops.h"

#include <bpf/bpf.h>
#include <signal.h>

bool stops__has(int stopped_map, const struct stop *stop)
{
    u8 unused;

    return !bpf_map_lookup_elem(stopped_map, stop, &unused);
}

bool stops__any_began_before(int stopped_map, u64 time_ns)
{
    struct stop stop, *previous = NULL;

    for (; !bpf_map_get_next_key(stopped_map, previous, &stop); previous = &stop) {
        if (stop.since_ns < time_ns)
            return true;
    }
    return false;
}

static bool has_another(int stopped_map, const struct stop *stop)
{
    struct stop other, *previous = NULL;

    for (; !bpf_map_get_next_key(stopped_map, previous, &other); previous = &other) {
        if (other.pid == stop->pid && other.since_ns != stop->since_ns)
            return true;
    }
    return false;
}

void stops__end(int stopped_map, const struct stop *stop)
{
    /* One signal ends all of a process's stops, so the last to be answered sends it. */
    if (has_another(stopped_map, stop)) {
        bpf_map_delete_elem(stopped_map, stop);
        if (has_another(stopped_map, stop))
            return;
    }
    /* The signal first: if the tracer dies between the two, the entry is still there. */
    kill((pid_t)stop->pid, SIGCONT);
    bpf_map_delete_elem(stopped_map, stop);
}

void stops__end_all(int stopped_map)
{
    struct stop stop, kept, *previous = NULL;
    u8 owner;

    while (!bpf_map_get_next_key(stopped_map, previous, &stop)) {
        if (!bpf_map_lookup_elem(stopped_map, &stop, &owner) && owner == STOP_FOR_GUARDIAN) {
            kept = stop;
            previous = &kept;
        } else {
            stops__end(stopped_map, &stop);
        }
    }
}
