#include "capture/kernel/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/kernel/basic.h"
#include "capture/kernel/loading.h"
#include "capture/kernel/options.h"
#include "capture/links/features.h"
#include "capture/links/links.h"

#include "mpitrace.skel.h"

#define HOLD_LIMIT_VARIABLE "MPITRACE_HOLD_LIMIT"
#define DEFAULT_HOLD_LIMIT "5s"
#define MIN_PROCESS_SLOTS 256
#define SLOTS_PER_CPU 4
#define MAX_NODE_HANDLES 131072
#define MAX_NODE_SITES 131072
#define MAX_NODE_PEERS 131072
#define NODE_DETAILS_PER_SLOT 128 /* so at least 512 for each CPU */
#define MAX_HANDLES_IN_A_PROFILE 262144
#define PROFILE_RING_BYTES (1 << 20) /* for two CPUs, and up to four times that for more */
#define SWEEP_BATCH 1024
#define MAX_COUNTS 131072
#define MAX_CHANNELS 131072
#define MAX_REGION_CHOICES 65536

static int G_GNUC_PRINTF(2, 0)
    pass_on_libbpf_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_DEBUG)
        return 0;

    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(message), "\n", -1);

    for (char **line = lines; *line; line++)
        log__debug("%s", *line);
    return 0;
}

static size_t table_bytes(const struct bpf_map *map)
{
    return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *map_table(const struct bpf_map *map)
{
    void *table =
        mmap(NULL, table_bytes(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

    return table == MAP_FAILED ? NULL : table;
}

/* The kernel pads an array's entries to 8 bytes. */
G_STATIC_ASSERT(sizeof(struct call_rule) % 8 == 0);

static void prepare_counters(struct kernel *kernel, u32 events)
{
    struct programs *skeleton = kernel->skeleton;

    kernel->reads_counters = events;
    links__prepare_program(skeleton->progs.read_counters);
    bpf_program__set_autoload(skeleton->progs.read_counters, events);
    bpf_program__set_autoload(skeleton->progs.on_counter_tick, events);
    bpf_program__set_autoload(skeleton->progs.on_counter_switch, events);
    if (!events)
        return;
    skeleton->rodata->settings.counters_pinned = !features__has(FEATURE_COUNTER_TIMES);
    bpf_map__set_max_entries(skeleton->maps.counter_events, events * libbpf_num_possible_cpus());
    bpf_map__set_max_entries(skeleton->maps.counts, MAX_COUNTS);
}

static void size_tables(struct programs *skeleton, const struct settings *settings)
{
    struct bpf_map *const breakdown[] = {
        skeleton->maps.live_comms,  skeleton->maps.freed_comms, skeleton->maps.comm_ordinals,
        skeleton->maps.collectives, skeleton->maps.meetings,    skeleton->maps.waits,
    };

    for (size_t i = 0; !settings->breakdown && i < G_N_ELEMENTS(breakdown); i++)
        bpf_map__set_max_entries(breakdown[i], 1);
    if (settings->max_sites)
        bpf_map__set_max_entries(skeleton->maps.sites, settings->max_sites);
    if (!settings->leaks) {
        bpf_map__set_max_entries(skeleton->maps.handles, MAX_HANDLES_IN_A_PROFILE);
        bpf_map__set_max_entries(skeleton->maps.graves, 1);
    }
    bpf_program__set_autoload(skeleton->progs.on_profile_clock, !settings->no_profile);
    bpf_map__set_max_entries(
        skeleton->maps.profile_samples,
        settings->no_profile ? getpagesize()
                             : PROFILE_RING_BYTES << MIN(g_bit_storage(get_nprocs() - 1) - 1, 2));
    if (settings->stack_depth <= 1)
        bpf_map__set_max_entries(skeleton->maps.stacks, 1);
}

/* A hash map's buckets take 16 bytes for each entry that it may have, even on an idle node. */
static void prepare_node_tracing(struct kernel *kernel, const struct settings *settings)
{
    struct programs *skeleton = kernel->skeleton;
    struct bpf_map *const details[] = {
        skeleton->maps.functions,    skeleton->maps.sent_routes,  skeleton->maps.received_routes,
        skeleton->maps.unwind_steps, skeleton->maps.python_codes, skeleton->maps.python_texts,
        skeleton->maps.labels,       skeleton->maps.region_calls, skeleton->maps.topologies,
        skeleton->maps.live_comms,   skeleton->maps.collectives,  skeleton->maps.waits,
    };
    u32 most_details = kernel->process_slots * NODE_DETAILS_PER_SLOT;

    bpf_map__set_max_entries(skeleton->maps.handles, MAX_NODE_HANDLES << settings->leaks);
    bpf_map__set_max_entries(skeleton->maps.sites, MAX_NODE_SITES);
    bpf_map__set_max_entries(skeleton->maps.peers, MAX_NODE_PEERS);
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        bpf_map__set_max_entries(details[i], MIN(bpf_map__max_entries(details[i]), most_details));
    bpf_map__set_max_entries(skeleton->maps.members, kernel->process_slots * 2);
    if (settings->user_share)
        bpf_map__set_max_entries(skeleton->maps.samples,
                                 bpf_map__max_entries(skeleton->maps.samples) * (100 / RING_SHARE));
}

static void prepare_buffer_checks(struct programs *skeleton)
{
    links__prepare_program(skeleton->progs.on_free);
    bpf_program__set_autoload(skeleton->progs.on_free, true);
    bpf_program__set_autoload(skeleton->progs.on_unmap, true);
    bpf_program__set_autoload(skeleton->progs.on_watchpoint, true);
    bpf_map__set_max_entries(skeleton->maps.events, NOTE_RING_BYTES);
}

static void prepare_trace(struct programs *skeleton, const struct trace_settings *trace)
{
    bpf_map__set_max_entries(skeleton->maps.trace_ring, TRACE_RING_BYTES);
    bpf_map__set_max_entries(skeleton->maps.channels, MAX_CHANNELS);
    if (trace->region_count)
        bpf_map__set_max_entries(skeleton->maps.traced_regions, MAX_REGION_CHOICES);
}

static void measure_rooms(struct kernel *kernel)
{
#define LIST_MAP(name) kernel->room_maps[name##_room] = kernel->skeleton->maps.name;
    SHARED_MAPS(LIST_MAP)
    for (int room = 0; room < ROOM_COUNT; room++)
        kernel->state->rooms[room].capacity = bpf_map__max_entries(kernel->room_maps[room]);
}

u64 kernel__hold_limit_ns(GError **error)
{
    const char *text = g_getenv(HOLD_LIMIT_VARIABLE) ?: DEFAULT_HOLD_LIMIT;
    u64 limit_ns;

    if (units__parse_duration(text, &limit_ns, NULL) && limit_ns >= 2 * SECOND_NS &&
        limit_ns <= 600 * SECOND_NS)
        return limit_ns;
    return fail(error, HOLD_LIMIT_VARIABLE " is '%s'; give a time from 2s to 10min, or unset it",
                text);
}

static void prepare_call_program(const struct kernel *kernel, struct bpf_program *program)
{
    links__prepare_program(program);
    bpf_program__set_flags(program, kernel->lacks ? 0 : BPF_F_SLEEPABLE);
}

static bool fail_to_load(int status, GError **error)
{
    return fail(error, "the kernel refused the BPF programs: %s; --verbose shows its reason",
                g_strerror(-status));
}

static bool load(struct kernel *kernel, const struct settings *settings, GError **error)
{
    struct programs *skeleton = kernel->skeleton = kernel->lacks ? basic__open() : programs__open();
    struct stat pid_namespace;
    int status;

    if (!skeleton || stat("/proc/self/ns/pid", &pid_namespace))
        return fail(error, "cannot prepare the BPF programs: %s; is /proc mounted?",
                    g_strerror(errno));
    skeleton->rodata->settings = *settings;
    skeleton->rodata->settings.tracer_pid = getpid();
    skeleton->rodata->settings.pid_namespace = pid_namespace.st_ino;
    bpf_map__set_max_entries(skeleton->maps.processes, kernel->process_slots);
    size_tables(skeleton, settings);
    prepare_call_program(kernel, skeleton->progs.on_entry);
    prepare_call_program(kernel, skeleton->progs.on_exit_point);
    links__prepare_program(skeleton->progs.on_marker);
    links__prepare_program(skeleton->progs.on_dlopen);
    prepare_counters(kernel, settings->counter_events);
    if (settings->traces_node)
        prepare_node_tracing(kernel, settings);
    if (settings->check_buffers)
        prepare_buffer_checks(skeleton);
    if (settings->trace.on)
        prepare_trace(skeleton, &settings->trace);
    if (kernel->lacks)
        basic__adapt(skeleton, settings);
    loading__create_tables(skeleton->obj);
    status = programs__load(skeleton);
    if (status)
        return fail_to_load(status, error);
    kernel->state = &skeleton->bss->tracer;
    kernel->user_share = settings->user_share;
    measure_rooms(kernel);
    kernel->rules = map_table(skeleton->maps.rules);
    kernel->processes = map_table(skeleton->maps.processes);
    kernel->views = map_table(skeleton->maps.views);
    if (!kernel->rules || !kernel->processes || !kernel->views)
        return fail(error, "cannot map the BPF tables: %s", g_strerror(errno));
    kernel->state->hold_limit_ns = kernel__hold_limit_ns(error);
    return kernel->state->hold_limit_ns;
}

static bool check_features(struct kernel *kernel, const struct settings *settings, GError **error)
{
    if (!features__check_required(error))
        return false;
    kernel->lacks = features__missing_optional();
    if (kernel->lacks)
        log__debug("loading the basic programs, as the kernel lacks %s", kernel->lacks);
    return !kernel->lacks || !settings->check_buffers ||
           fail(error,
                "--check-buffers needs probes that can wait, and this kernel lacks %s; leave the "
                "option out, or use Linux 6.1 or later",
                kernel->lacks);
}

static u32 count_process_slots(void)
{
    return MAX(MIN_PROCESS_SLOTS, SLOTS_PER_CPU * get_nprocs_conf());
}

struct kernel *kernel__new_without_bpf(GError **error)
{
    struct kernel *kernel = g_new0(struct kernel, 1);

    kernel->process_slots = count_process_slots();
    kernel->state = g_new0(struct tracer_state, 1);
    kernel->rules = g_new0(struct call_rule, MAX_FUNCTIONS);
    kernel->processes = g_new0(struct process, kernel->process_slots);
    kernel->views = g_new0(struct thread_view, MAX_THREADS);
    kernel->state->hold_limit_ns = kernel__hold_limit_ns(error);
    if (!kernel->state->hold_limit_ns)
        g_clear_pointer(&kernel, kernel__free);
    return kernel;
}

struct kernel *kernel__new(const struct settings *settings, GError **error)
{
    struct kernel *kernel = g_new0(struct kernel, 1);

    libbpf_set_print(pass_on_libbpf_message);
    kernel->loading = loading__new();
    kernel->process_slots = count_process_slots();
    if (!check_features(kernel, settings, error) || !load(kernel, settings, error))
        g_clear_pointer(&kernel, kernel__free);
    return kernel;
}

bool kernel__await_call_programs(struct kernel *kernel, GError **error)
{
    kernel->entry_program_fd = loading__await(kernel->loading, kernel->skeleton->progs.on_entry);
    kernel->exit_program_fd =
        loading__await(kernel->loading, kernel->skeleton->progs.on_exit_point);

    int status = MIN(kernel->entry_program_fd, kernel->exit_program_fd);

    return status >= 0 || fail_to_load(status, error);
}

bool kernel__trace_processes(struct kernel *kernel, GError **error)
{
    struct programs *skeleton = kernel->skeleton;

    /* Exits first: that program is what tells the others that the tracer has died. */
    if ((skeleton->links.on_exit_thread = bpf_program__attach(skeleton->progs.on_exit_thread)) &&
        (skeleton->links.on_fork = bpf_program__attach(skeleton->progs.on_fork)) &&
        (skeleton->links.on_exec = bpf_program__attach(skeleton->progs.on_exec)))
        return true;
    return fail(error, "cannot attach to the kernel's process tracepoints: %s", g_strerror(errno));
}

bool kernel__trace_unmappings(struct kernel *kernel)
{
    kernel->skeleton->links.on_unmap = bpf_program__attach(kernel->skeleton->progs.on_unmap);
    return kernel->skeleton->links.on_unmap != NULL;
}

void kernel__free(struct kernel *kernel)
{
    g_clear_pointer(&kernel->loading, loading__free);
    if (!kernel__has_bpf(kernel)) {
        g_free(kernel->state);
        g_free(kernel->rules);
        g_free(kernel->processes);
        g_free(kernel->views);
        g_free(kernel->lacks);
        g_free(kernel);
        return;
    }
    if (kernel->rules)
        munmap(kernel->rules, table_bytes(kernel->skeleton->maps.rules));
    if (kernel->processes)
        munmap(kernel->processes, table_bytes(kernel->skeleton->maps.processes));
    if (kernel->views)
        munmap(kernel->views, table_bytes(kernel->skeleton->maps.views));
    programs__destroy(kernel->skeleton);
    g_free(kernel->lacks);
    g_free(kernel);
}

static void count_deleted(const struct kernel *kernel, const struct bpf_map *map, const char *keys,
                          u32 count)
{
    for (int room = 0; kernel->user_share && room < ROOM_COUNT; room++) {
        for (size_t i = 0; kernel->room_maps[room] == map && i < count; i++)
            count_in_room(&kernel->state->rooms[room],
                          *(const u32 *)(keys + i * bpf_map__key_size(map)), -1);
    }
}

void kernel__sweep(const struct kernel *kernel, const struct bpf_map *map,
                   bool (*visit)(const void *key, const void *value, void *context), void *context)
{
    size_t key_bytes = bpf_map__key_size(map), value_bytes = bpf_map__value_size(map);
    g_autofree char *keys = g_malloc_n(SWEEP_BATCH, key_bytes);
    g_autofree char *values = g_malloc_n(SWEEP_BATCH, value_bytes);
    u32 bucket = 0;
    int status = 0;

    /* Batches go bucket by bucket, so deleting behind them skips and repeats nothing. */
    while (!status) {
        u32 count = SWEEP_BATCH, doomed = 0;

        status =
            bpf_map_lookup_batch(bpf_map__fd(map), &bucket, &bucket, keys, values, &count, NULL);
        if (status && status != -ENOENT) {
            log__warning("cannot read the %s map: %s", bpf_map__name(map), g_strerror(-status));
            __atomic_fetch_add(&kernel->state->lost_events, 1, __ATOMIC_RELAXED);
            return;
        }
        for (u32 i = 0; i < count; i++) {
            if (visit(keys + i * key_bytes, values + i * value_bytes, context))
                memmove(keys + doomed++ * key_bytes, keys + i * key_bytes, key_bytes);
        }
        if (doomed)
            bpf_map_delete_batch(bpf_map__fd(map), keys, &doomed, NULL);
        count_deleted(kernel, map, keys, doomed);
    }
}
