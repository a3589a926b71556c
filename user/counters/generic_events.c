/* The names that perf gives to the kernel's generic events, and raw codes. */
#include <linux/perf_event.h>

#include "counters/event.h"

// clang-format off
#define HARDWARE(name, id) {name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id}
#define SOFTWARE(name, id) {name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id}
#define CACHE_EVENT(name, cache, operation, result) {name, PERF_TYPE_HW_CACHE,                     \
    PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                        \
    PERF_COUNT_HW_CACHE_RESULT_##result << 16}
#define CACHE(name, cache)                                                                         \
    CACHE_EVENT(name "-loads", cache, READ, ACCESS),                                               \
    CACHE_EVENT(name "-load-misses", cache, READ, MISS),                                           \
    CACHE_EVENT(name "-stores", cache, WRITE, ACCESS),                                             \
    CACHE_EVENT(name "-store-misses", cache, WRITE, MISS),                                         \
    CACHE_EVENT(name "-prefetches", cache, PREFETCH, ACCESS),                                      \
    CACHE_EVENT(name "-prefetch-misses", cache, PREFETCH, MISS)
// clang-format on

static const struct {
    const char *name;
    u32 type;
    u64 config;
} events[] = {
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
    /* A CPU's clock, for as long as a thread is on it, is that thread's. */
    SOFTWARE("task-clock", CPU_CLOCK),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cgroup-switches", CGROUP_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
    CACHE("L1-dcache", L1D),
    CACHE("L1-icache", L1I),
    CACHE("LLC", LL),
    CACHE("dTLB", DTLB),
    CACHE("iTLB", ITLB),
    CACHE("branch", BPU),
    CACHE("node", NODE),
};

enum lookup generic_events__find(const char *name, struct perf_event *event)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    guint64 code;

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        if (g_ascii_strcasecmp(dashed, events[i].name) == 0) {
            event->type = events[i].type;
            event->config[0] = events[i].config;
            return LOOKUP_FOUND;
        }
    }
    if (name[0] != 'r' ||
        !g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
                                    G_MAXUINT64, &code, NULL))
        return LOOKUP_UNKNOWN;
    event->type = PERF_TYPE_RAW;
    event->config[0] = code;
    return LOOKUP_FOUND;
}

void generic_events__list(GPtrArray *names)
{
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        g_ptr_array_add(names, (char *)events[i].name);
}
