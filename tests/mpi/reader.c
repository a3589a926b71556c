/*
 * Answers questions about a live MPI process from outside, as the tracer does.
 * "reader PID modules" lists its modules. "reader PID" reads questions: each line "WORD NUMBER...
 * => ..." is repeated with our answer.
 */
#include <stdio.h>

#include "mpi/launcher.h"
#include "mpi/library.h"

static struct space *space;

static long target_read(void *to, u32 size, u64 address)
{
    return space__read(space, address, to, size);
}

#include "bpf/objects/objects.h"

static pid_t pid;
static struct module *library;
static struct mpi_layout layout;

static void say_library(const u64 *arguments G_GNUC_UNUSED)
{
    printf("%s", library__name(library));
}

static void say_initialized(const u64 *arguments G_GNUC_UNUSED)
{
    printf("%d", library__init_state(library, space) == INIT_DONE);
}

static void say_discovered(const u64 *arguments G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    struct world world;

    if (library__discover(library, space, &layout, &world, &error))
        printf("%d %d", world.rank, world.size);
    else
        printf("%s", error->message);
}

static void say_constants(const u64 *arguments G_GNUC_UNUSED)
{
    printf("%d %d %d %d %d %d %d %d %d %llx %llx %llx %llx %llx", layout.handle_bytes,
           layout.status_bytes, layout.any_source, layout.proc_null, layout.any_tag, layout.root,
           layout.undefined, layout.err_in_status, layout.err_pending, layout.in_place,
           layout.status_ignore, layout.op_no_op, layout.comm_world, layout.comm_self);
}

static void say_null(const u64 *arguments)
{
    printf("%llx", layout.null_handle[arguments[0]]);
}

static void say_type(const u64 *arguments)
{
    u64 size;

    if (object_type_size(&layout, arguments[0], &size))
        printf("unreadable");
    else
        printf("%llu", size);
}

static void say_comm(const u64 *arguments)
{
    struct comm_shape shape;

    if (object_comm_shape(&layout, arguments[0], &shape))
        printf("unreadable");
    else
        printf("%d %d %d %d", shape.rank, shape.size, shape.remote_size, shape.inter);
}

static void say_peer(const u64 *arguments)
{
    s32 rank;

    if (object_world_rank(&layout, arguments[0], (s32)arguments[1], &rank))
        printf("unreadable");
    else
        printf("%d", rank);
}

static void say_status(const u64 *arguments)
{
    struct status_view view;

    if (object_status(&layout, arguments[0], &view))
        printf("unreadable");
    else
        printf("%llu %d %d %d %d", view.bytes, view.source, view.tag, view.error, view.cancelled);
}

static void say_predefined(const u64 *arguments)
{
    printf("%d", object_is_predefined(&layout, arguments[0], arguments[1]));
}

static void say_shared(const u64 *arguments)
{
    printf("%d", object_request_is_shared(&layout, arguments[0]));
}

static void say_fortran(const u64 *arguments)
{
    u64 handle;

    if (object_from_fortran(&layout, arguments[0], (s32)arguments[1], &handle))
        printf("unreadable");
    else
        printf("%llx", handle);
}

static void say_identity(const u64 *arguments G_GNUC_UNUSED)
{
    struct identity identity;

    if (launcher__identify(pid, &identity) == 0)
        printf("%d %d %d %s", identity.rank, identity.size, identity.local_size, identity.job_key);
}

static void print_entry_points(GArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const struct entry_point *entry = &g_array_index(entries, struct entry_point, i);

        printf(" %s@%llx%s", entry->name, entry->symbol->address, entry->ambiguous ? "?" : "");
    }
    g_array_unref(entries);
}

/* One line for each module: its path, role, whether it is MPI, and its entry points. */
static void print_modules(void)
{
    static const char *const roles[] = {"other", "library", "wrapper", "application"};
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count; i++) {
        struct module *module = mappings[i].module;

        printf("%s\t%s\t%s\t", module__path(module), roles[library__module_role(module)],
               library__is_mpi(module) ? library__name(module) : "");
        print_entry_points(library__entry_points(module));
        printf("\t");
        print_entry_points(library__fortran_entry_points(module));
        printf("\n");
    }
}

static void answer(char *line)
{
    static const struct {
        const char *word;
        void (*say)(const u64 *arguments);
    } questions[] = {
        {"library", say_library},     {"initialized", say_initialized},
        {"discover", say_discovered}, {"constants", say_constants},
        {"null", say_null},           {"type", say_type},
        {"comm", say_comm},           {"peer", say_peer},
        {"status", say_status},       {"predefined", say_predefined},
        {"shared", say_shared},       {"fortran", say_fortran},
        {"identity", say_identity},
    };
    char *rest = strchr(line, ' ');
    u64 arguments[2];

    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        arguments[i] = g_ascii_strtoull(rest, &rest, 16);
    printf("%.*s=> ", (int)(strstr(line, "=>") - line), line);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        if (g_str_has_prefix(line, questions[i].word))
            questions[i].say(arguments);
    printf("\n");
}

int main(int argc, char **argv)
{
    char line[512];
    size_t count;

    pid = (pid_t)g_ascii_strtoll(argv[1], NULL, 10);
    space = space__new(pid);
    if (space__refresh(space))
        return 1;
    if (argc > 2) {
        print_modules();
        return 0;
    }
    const struct mapping *mappings = space__mappings(space, &count);

    for (size_t i = 0; i < count && !library; i++)
        if (library__is_mpi(mappings[i].module))
            library = mappings[i].module;
    if (!library)
        return 1;
    library__read_constants(library, space, &layout);
    while (fgets(line, sizeof(line), stdin))
        answer(line);
    return 0;
}
