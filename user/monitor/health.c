#include "monitor/health.h"

#include <unistd.h>

#include "base/clock.h"
#include "os/procfs.h"

#define SHOW(name, type, help, value)                                                              \
    do {                                                                                           \
        static const struct metric metric = {"monitor_" name, type, help};                         \
                                                                                                   \
        exposition__add(page, &metric, "", "", (double)(value));                                   \
    } while (0)

static void write_tracing(const struct health *health, struct exposition *page)
{
    const struct node_health *source = &health->source;

    SHOW("jobs", "gauge", "Jobs that are being traced.", source->jobs);
    SHOW("processes", "gauge", "Processes that hold a slot.", source->processes);
    SHOW("probed_libraries", "gauge", "MPI libraries that have probes.", source->probed_libraries);
    SHOW("user_runs", "gauge", "Users' runs that are being served.", health->user_runs);
    SHOW("ended_jobs_total", "counter", "Jobs that have ended.", health->ended_jobs);
    SHOW("refused_processes_total", "counter", "MPI processes that could not be traced.",
         source->refused_processes);
    SHOW("lost_events_total", "counter", "Events that the kernel had no room for.",
         source->lost_events);
    SHOW("examined_files_total", "counter", "Newly mapped files that were examined for MPI.",
         source->files_examined);
    SHOW("scans_total", "counter", "Searches of all processes.", source->scans);
    SHOW("scanning", "gauge", "1 while such a search goes on.", source->scanning);
}

static void write_store(const struct store_health *store, struct exposition *page)
{
    SHOW("saved_records_total", "counter", "Final records that were saved.", store->saved);
    SHOW("waiting_records", "gauge", "Records that are yet to be saved.", store->waiting);
    SHOW("dropped_records_total", "counter", "Final records lost for want of memory to wait in.",
         store->dropped);
    SHOW("deleted_records_total", "counter", "Records deleted for age or size.", store->deleted);
    SHOW("save_failures_total", "counter", "Failed attempts to save.", store->failures);
    SHOW("directory_failing", "gauge", "1 while records cannot be saved.", store->failing);
    SHOW("directory_bytes", "gauge", "The size of this node's records.", store->used_bytes);
}

void health__write(const struct health *health, struct exposition *page)
{
    static const struct metric build = {"monitor_build_info", "gauge", "Always 1."};

    exposition__add(page, &build, "", "version=\"" MPITRACE_VERSION "\"", 1);
    write_tracing(health, page);
    write_store(&health->store, page);
    SHOW("cpu_seconds_total", "counter", "The monitor's CPU time.",
         (double)clock__read_ns(CLOCK_PROCESS_CPUTIME_ID) / SECOND_NS);
    SHOW("resident_memory_bytes", "gauge", "The monitor's resident memory.",
         procfs__resident_bytes(getpid()));
}
