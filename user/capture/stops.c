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

static bool awaits_an_answer(int stopped_map, u64 pid)
{
    struct stop stop, *previous = NULL;
    u8 owner;

    for (; !bpf_map_get_next_key(stopped_map, previous, &stop); previous = &stop) {
        if (stop.pid == pid && !bpf_map_lookup_elem(stopped_map, &stop, &owner) &&
            owner != STOP_ANSWERED)
            return true;
    }
    return false;
}

void stops__end(int stopped_map, const struct stop *stop)
{
    /*
     * One signal ends all of a process's stops, so the last to be answered sends it. The entry is
     * only marked until then: if the tracer dies in between, the guardian still finds it.
     */
    if (bpf_map_update_elem(stopped_map, stop, &(u8){STOP_ANSWERED}, BPF_EXIST))
        bpf_map_delete_elem(stopped_map, stop);
    if (!awaits_an_answer(stopped_map, stop->pid))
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
