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

void stops__end(int stopped_map, const struct stop *stop)
{
    /* The signal first: if the tracer dies between the two, the entry is still there. */
    kill((pid_t)stop->pid, SIGCONT);
    bpf_map_delete_elem(stopped_map, stop);
}

void stops__end_all(int stopped_map)
{
    struct stop stop;

    while (!bpf_map_get_next_key(stopped_map, NULL, &stop))
        stops__end(stopped_map, &stop);
}
