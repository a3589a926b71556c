#include "capture/links/features.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/links/multi_link.h"

#define SWITCH_VARIABLE "MPITRACE_WITHOUT"
#define LOG_BYTES 1024

static const struct {
    const char *name, *release;
} features[FEATURE_COUNT] = {
    [FEATURE_BTF] = {"CONFIG_DEBUG_INFO_BTF", "5.4"},
    [FEATURE_UPROBES] = {"CONFIG_UPROBE_EVENTS", "4.17"},
    [FEATURE_RING_BUFFERS] = {"bpf_ringbuf_reserve", "5.8"},
    [FEATURE_ATOMICS] = {"bpf_atomics", "5.12"},
    [FEATURE_TASK_STORAGE] = {"bpf_task_storage_get", "5.13"},
    [FEATURE_MAP_LOOPS] = {"bpf_for_each_map_elem", "5.13"},
    [FEATURE_TASK_REGISTERS] = {"bpf_task_pt_regs", "5.15"},
    [FEATURE_ATTACH_COOKIES] = {"bpf_get_attach_cookie", "5.15"},
    [FEATURE_LOOPS] = {"bpf_loop", "5.17"},
    [FEATURE_SLEEPABLE_UPROBES] = {"sleepable_uprobes", "6.0"},
    [FEATURE_TASK_READS] = {"bpf_copy_from_user_task", "5.18"},
    [FEATURE_GROWING_MAPS] = {"bpf_mem_alloc", "6.1"},
    [FEATURE_MULTI_UPROBES] = {"uprobe_multi", "6.6"},
    [FEATURE_PID_FILTER] = {"uprobe_pid_filter", "6.10"},
    [FEATURE_COUNTER_TIMES] = {"bpf_counter_times", "6.16"},
};

static const struct bpf_insn clear_result = {.code = BPF_ALU64 | BPF_MOV | BPF_K};
static const struct bpf_insn leave = {.code = BPF_JMP | BPF_EXIT};

static bool loads(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
                  struct bpf_prog_load_opts options)
{
    options.sz = sizeof(options);

    int program = bpf_prog_load(type, NULL, "GPL", code, count, &options);

    return program >= 0 && !close(program);
}

/* The call lacks its arguments. The verifier gets as far as those only if it allows the helper. */
static bool allows_helper(enum bpf_func_id helper, __u32 flags)
{
    const struct bpf_insn code[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = helper},
        clear_result,
        leave,
    };
    char log[LOG_BYTES] = "";
    struct bpf_prog_load_opts options = {
        .prog_flags = flags, .log_level = 1, .log_buf = log, .log_size = sizeof(log)};

    return loads(BPF_PROG_TYPE_KPROBE, code, G_N_ELEMENTS(code), options) ||
           g_pattern_match_simple("*\nR? *", log);
}

static bool allows_sleep(void)
{
    const struct bpf_insn code[] = {clear_result, leave};

    return loads(BPF_PROG_TYPE_KPROBE, code, G_N_ELEMENTS(code),
                 (struct bpf_prog_load_opts){.prog_flags = BPF_F_SLEEPABLE});
}

static bool allows_atomics(void)
{
    const struct bpf_insn code[] = {
        clear_result,
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0},
        {BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, BPF_CMPXCHG},
        clear_result,
        leave,
    };

    return loads(BPF_PROG_TYPE_KPROBE, code, G_N_ELEMENTS(code), (struct bpf_prog_load_opts){0});
}

/* With a perf_event program, since an older kernel takes any other kind but logs a WARNING. */
static bool allows_growing_maps(void)
{
    LIBBPF_OPTS(bpf_map_create_opts, growing, .map_flags = BPF_F_NO_PREALLOC);
    int map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(int), sizeof(int), 1, &growing);
    const struct bpf_insn code[] = {
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map},
        {0},
        clear_result,
        leave,
    };
    bool allowed =
        loads(BPF_PROG_TYPE_PERF_EVENT, code, G_N_ELEMENTS(code), (struct bpf_prog_load_opts){0});

    close(map);
    return allowed;
}

/* The error for a link on "/". It is EBADF once the kernel has got as far as looking at that. */
static int try_link(u32 pid)
{
    const struct bpf_insn code[] = {clear_result, leave};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
    int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, G_N_ELEMENTS(code), &options);
    u64 zero = 0;
    int status = multi_link__create(program, "/", &zero, &zero, 1, pid);

    close(program);
    return -status;
}

static bool probe(enum feature feature)
{
    switch (feature) {
    case FEATURE_BTF:
        return !access("/sys/kernel/btf/vmlinux", F_OK);
    case FEATURE_UPROBES:
        return !access("/sys/bus/event_source/devices/uprobe", F_OK);
    case FEATURE_RING_BUFFERS:
        return allows_helper(BPF_FUNC_ringbuf_reserve, 0);
    case FEATURE_ATOMICS:
        return allows_atomics();
    case FEATURE_TASK_STORAGE:
        return allows_helper(BPF_FUNC_task_storage_get, 0);
    case FEATURE_MAP_LOOPS:
        return allows_helper(BPF_FUNC_for_each_map_elem, 0);
    case FEATURE_TASK_REGISTERS:
        return allows_helper(BPF_FUNC_task_pt_regs, 0);
    case FEATURE_ATTACH_COOKIES:
        return allows_helper(BPF_FUNC_get_attach_cookie, 0);
    case FEATURE_LOOPS:
        return allows_helper(BPF_FUNC_loop, 0);
    case FEATURE_SLEEPABLE_UPROBES:
        return allows_sleep();
    case FEATURE_TASK_READS:
        return allows_helper(BPF_FUNC_copy_from_user_task, BPF_F_SLEEPABLE);
    case FEATURE_COUNTER_TIMES:
        return allows_helper(BPF_FUNC_perf_event_read_value, 0);
    case FEATURE_MULTI_UPROBES:
        return try_link(0) == EBADF;
    case FEATURE_PID_FILTER:
        /* The fix that made the filter match every thread also made a negative pid EINVAL. */
        return try_link(0) != EBADF || try_link((u32)-1) == EINVAL;
    default:
        return allows_growing_maps();
    }
}

static bool is_switched_off(enum feature feature)
{
    g_auto(GStrv) names = g_strsplit_set(g_getenv(SWITCH_VARIABLE) ?: "", ",; \t\r\n", -1);

    for (char **name = names; *name; name++) {
        if (!g_ascii_strcasecmp(*name, features[feature].name))
            return true;
    }
    return false;
}

const char *features__name(enum feature feature)
{
    return features[feature].name;
}

const char *features__release(enum feature feature)
{
    return features[feature].release;
}

bool features__has(enum feature feature)
{
    static bool known[FEATURE_COUNT], present[FEATURE_COUNT];

    if (!known[feature])
        present[feature] = !is_switched_off(feature) && probe(feature);
    known[feature] = true;
    return present[feature];
}

static char *list_missing(enum feature first, enum feature end)
{
    GString *names = g_string_new(NULL);

    for (enum feature feature = first; feature < end; feature++) {
        if (!features__has(feature))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", features[feature].name);
    }
    return g_string_free(names, !names->len);
}

char *features__missing_optional(void)
{
    return list_missing(FIRST_OPTIONAL_FEATURE, FIRST_UPROBE_FEATURE);
}

bool features__check_required(GError **error)
{
    g_autofree char *missing = list_missing(0, FIRST_OPTIONAL_FEATURE);

    return !missing || fail(error,
                            "this kernel lacks or forbids %s; mpitrace needs Linux 5.15 or later, "
                            "or a kernel with the same features",
                            missing);
}
