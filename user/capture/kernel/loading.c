#include "capture/kernel/loading.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/loops.h"

#define LOG_BYTES (UINT32_MAX >> 8) /* the most that old kernels take */

struct verification {
    const struct bpf_program *program;
    GArray *code;
    struct bpf_prog_load_opts options;
    GThread *thread; /* until it is joined */
    int fd;
};

struct loading {
    int handler;
    GPtrArray *verifications;
};

static gpointer verify(gpointer data)
{
    struct verification *verification = data;

    verification->fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, bpf_program__name(verification->program),
                                     "GPL", (void *)verification->code->data,
                                     verification->code->len, &verification->options);
    return NULL;
}

/* Where CPUs are few, it must not take one from the longest program. Priority is by thread. */
static gpointer verify_modestly(gpointer verification)
{
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), 0));
    return verify(verification);
}

/* libbpf is about to load the finished code. A thread does that, and libbpf gets an empty one. */
static int take_aside(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    struct bpf_insn empty[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    struct verification *verification = g_new0(struct verification, 1);
    struct bpf_prog_load_opts *own = &verification->options;

    verification->program = program;
    verification->code =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct bpf_insn)),
                            bpf_program__insns(program), bpf_program__insn_cnt(program));
    *own = *options; /* what they point to lasts as long as the object */
    own->sz = sizeof(*own);
    own->log_buf = g_malloc0(LOG_BYTES);
    own->log_size = LOG_BYTES;
    g_ptr_array_add(((struct loading *)cookie)->verifications, verification);
    verification->thread = g_thread_try_new(
        "verifier",
        g_str_has_suffix(bpf_program__section_name(program), "/short") ? verify_modestly : verify,
        verification, NULL);
    if (!verification->thread)
        verify(verification);
    options->func_info = options->line_info = NULL;
    options->func_info_cnt = options->line_info_cnt = 0;
    return bpf_program__set_insns(program, empty, G_N_ELEMENTS(empty));
}

static void finish(struct verification *verification)
{
    g_clear_pointer(&verification->thread, g_thread_join);
    if (verification->fd < 0 && verification->options.log_buf) {
        g_auto(GStrv) lines = g_strsplit(g_strchomp(verification->options.log_buf), "\n", -1);

        for (char **line = lines; *line; line++)
            log__debug("%s", *line);
    }
    g_clear_pointer(&verification->options.log_buf, g_free);
    g_clear_pointer(&verification->code, g_array_unref);
}

static void free_verification(gpointer data)
{
    g_autofree struct verification *verification = data;

    finish(verification);
    if (verification->fd >= 0)
        close(verification->fd);
}

struct loading *loading__new(void)
{
    struct loading *loading = g_new(struct loading, 1);
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)loading,
                .prog_prepare_load_fn = take_aside);

    loading->handler = libbpf_register_prog_handler("aside+", BPF_PROG_TYPE_KPROBE, 0, &options);
    loading->verifications = g_ptr_array_new_with_free_func(free_verification);
    return loading;
}

static gpointer create_maps(gpointer queue)
{
    for (struct bpf_map *map; (map = g_async_queue_try_pop(queue));) {
        LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
        int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
                                bpf_map__value_size(map), bpf_map__max_entries(map), &options);

        if (fd >= 0) {
            bpf_map__reuse_fd(map, fd);
            close(fd);
        }
    }
    return NULL;
}

void loading__create_tables(const struct bpf_object *object)
{
    g_autoptr(GAsyncQueue) queue = g_async_queue_new();
    GThread *helper;

    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(object, map));) {
        if (bpf_map__type(map) == BPF_MAP_TYPE_HASH ||
            (bpf_map__type(map) == BPF_MAP_TYPE_ARRAY && !bpf_map__is_internal(map)))
            g_async_queue_push(queue, map);
    }
    helper = g_thread_try_new("tables", create_maps, queue, NULL);
    create_maps(queue);
    g_clear_pointer(&helper, g_thread_join);
}

int loading__await(struct loading *loading, const struct bpf_program *program)
{
    FOR_EACH (struct verification, verification, loading->verifications) {
        if (verification->program == program) {
            finish(verification);
            return verification->fd;
        }
    }
    return -ENOENT;
}

void loading__free(struct loading *loading)
{
    libbpf_unregister_prog_handler(loading->handler);
    g_ptr_array_unref(loading->verifications);
    g_free(loading);
}
