/*
 * Open MPI 4 and 5. Its predefined objects are exported and have known contents, so they show
 * where a field is, or that it is where the readers expect it.
 */
#include "base/log.h"
#include "mpi/family.h"
#include "mpi/shapes.h"

#define STATE_INIT_COMPLETED 2
/* A predefined communicator is padded to at least this size. */
#define COMM_BYTES 512
#define MAX_TABLE_TAIL_AT 160

static bool recognizes(struct module *module)
{
    return module__find_symbol(module, "ompi_mpi_comm_null") != NULL;
}

/* The C library can be run too, so being a program is not enough to tell them apart. */
static bool is_program(struct module *module)
{
    return module__is_program(module) && !module__soname(module);
}

/* It has a request of its own for the sends that complete at once, which it does not export. */
static bool is_ucx_layer(struct module *module)
{
    return module__find_symbol(module, "mca_pml_ucx_component") != NULL;
}

static struct address_span data_of(const struct target *target, bool (*is_wanted)(struct module *))
{
    size_t count;
    const struct mapping *mappings = space__mappings(target->space, &count);

    for (size_t i = 0; i < count; i++) {
        const struct target file = {mappings[i].module, target->space, mappings[i].bias};

        if (file.module && !mappings[i].gone && is_wanted(file.module))
            return target__data(&file);
    }
    return (struct address_span){0};
}

static void read_constants(const struct target *target, struct mpi_layout *layout)
{
    static const char *const nulls[HANDLE_KIND_COUNT] = {
        [HANDLE_REQUEST] = "ompi_request_null",
        [HANDLE_DATATYPE] = "ompi_mpi_datatype_null",
        [HANDLE_GROUP] = "ompi_mpi_group_null",
        [HANDLE_COMM] = "ompi_mpi_comm_null",
        [HANDLE_OP] = "ompi_mpi_op_null",
        [HANDLE_FILE] = "ompi_mpi_file_null",
        [HANDLE_WIN] = "ompi_mpi_win_null",
        [HANDLE_INFO] = "ompi_mpi_info_null",
        [HANDLE_MESSAGE] = "ompi_message_null",
        [HANDLE_ERRHANDLER] = "ompi_mpi_errhandler_null",
        [HANDLE_SESSION] = "ompi_mpi_instance_null",
    };

    *layout = (struct mpi_layout){
        .family = FAMILY_OPEN_MPI,
        .handle_bytes = 8,
        .status_bytes = sizeof(struct openmpi_status),
        .readable = READABLE_STATUS,
        .any_source = -1,
        .proc_null = -2,
        .any_tag = -1,
        .root = -4,
        .undefined = -32766,
        .err_in_status = 18,
        .err_pending = 19,
        .in_place = 1,
        .status_ignore = 0,
        .op_no_op = target__variable(target, "ompi_mpi_op_no_op"),
        .comm_world = target__variable(target, "ompi_mpi_comm_world"),
        .comm_self = target__variable(target, "ompi_mpi_comm_self"),
        .null_handle[HANDLE_KEYVAL] = (u32)-1,
        .openmpi.statics = {target__data(target), data_of(target, is_program)},
    };
    for (size_t kind = 0; kind < HANDLE_KIND_COUNT; kind++)
        if (nulls[kind])
            layout->null_handle[kind] = target__variable(target, nulls[kind]);
}

static s32 read_int(const struct target *target, const char *name)
{
    return (s32)target__u32(target, target__variable(target, name));
}

/* MPI_COMM_WORLD is made well before MPI_Init ends. */
static bool has_world(const struct target *target)
{
    return read_int(target, "ompi_mpi_state") != 0;
}

static enum init_state init_state(const struct target *target)
{
    s32 state = read_int(target, "ompi_mpi_state");

    if (!target__variable(target, "ompi_mpi_state"))
        return INIT_UNKNOWN;
    /* MPI_Init opens a session of its own before it has finished. */
    return state >= STATE_INIT_COMPLETED ||
                   (state == 0 && read_int(target, "ompi_instance_count") > 0)
               ? INIT_DONE
               : INIT_NOT_YET;
}

static bool check_types(const struct target *target, struct mpi_layout *layout)
{
    /* The pair's size differs from its extent, which rules out the neighbouring fields. */
    static const struct {
        const char *name;
        u64 size;
    } known[] = {{"ompi_mpi_short_int", 6}, {"ompi_mpi_char", 1}, {"ompi_mpi_double", 8}};
    struct openmpi_type type;

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (space__read(target->space, target__variable(target, known[i].name), &type,
                        sizeof(type)) ||
            type.size != known[i].size || !(type.flags & OPENMPI_TYPE_PREDEFINED))
            return false;
    layout->openmpi.type_classes[0] = type.class;
    layout->openmpi.type_classes[1] = target__variable(target, "ompi_datatype_t_class");
    return true;
}

/* MPI_COMM_NULL has MPI_GROUP_NULL for both of its groups. */
static bool find_groups(const struct target *target, struct mpi_layout *layout)
{
    u64 words[COMM_BYTES / sizeof(u64)], null_group = layout->null_handle[HANDLE_GROUP];

    layout->openmpi.group_class = target__variable(target, "ompi_group_t_class");
    layout->openmpi.graph_class =
        target__variable(target, "mca_topo_base_comm_dist_graph_2_2_0_t_class");
    if (!null_group || target__pointer(target, null_group) != layout->openmpi.group_class ||
        space__read(target->space, layout->null_handle[HANDLE_COMM], words, sizeof(words)))
        return false;
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++) {
        if (words[i] == null_group && words[i + 1] == null_group) {
            layout->openmpi.comm_groups_at = i * sizeof(u64);
            return true;
        }
    }
    return false;
}

static bool read_group(const struct target *target, const struct mpi_layout *layout, u64 comm,
                       struct openmpi_group *group)
{
    u64 address = target__pointer(target, comm + layout->openmpi.comm_groups_at);

    return !space__read(target->space, address, group, sizeof(*group)) &&
           group->class == layout->openmpi.group_class && group->rank >= 0 &&
           group->rank < group->size;
}

/* Each group must list this process at its own rank. */
static bool check_world(const struct target *target, const struct mpi_layout *layout, u64 own_proc,
                        struct world *world)
{
    struct openmpi_group all, self;

    if (!read_group(target, layout, layout->comm_world, &all) ||
        !read_group(target, layout, layout->comm_self, &self) || self.size != 1 ||
        target__pointer(target, self.procs) != own_proc ||
        target__pointer(target, all.procs + all.rank * sizeof(u64)) != own_proc)
        return false;
    world->rank = all.rank;
    world->size = all.size;
    return true;
}

/* The name follows a list item of 40 bytes. It must agree with the rank, where that is known. */
static bool check_own_name(const struct target *target, struct mpi_layout *layout, u64 own_proc,
                           struct world *world)
{
    const u16 name_at = 40;
    struct openmpi_name name;

    if (target__pointer(target, own_proc) != target__variable(target, "ompi_proc_t_class") ||
        space__read(target->space, own_proc + name_at, &name, sizeof(name)) || (s32)name.rank < 0 ||
        (world->rank >= 0 && (s32)name.rank != world->rank))
        return false;
    layout->openmpi.proc_name_at = name_at;
    layout->openmpi.job_number = world->job_number = name.job;
    world->rank = (s32)name.rank;
    return true;
}

/* A Fortran index lists the null handle first. */
static u64 find_table_tail(const struct target *target, const char *name, u64 null_handle)
{
    u64 address = target__variable(target, name);
    struct openmpi_table table;

    /* The table of ops is reached through a pointer. */
    if (target__pointer(target, address) != target__variable(target, "opal_pointer_array_t_class"))
        address = target__pointer(target, address);
    for (u64 tail = address; address && tail <= address + MAX_TABLE_TAIL_AT; tail += sizeof(u64))
        if (!space__read(target->space, tail, &table, sizeof(table)) && table.size > 0 &&
            table.size <= table.max_size && target__pointer(target, table.items) == null_handle)
            return tail;
    return 0;
}

static bool discover(const struct target *target, struct mpi_layout *layout, struct world *world,
                     GError **error)
{
    const char *path = module__path(target->module);
    u64 own_proc = target__pointer(target, target__variable(target, "ompi_proc_local_proc"));

    layout->openmpi.ucx_statics = data_of(target, is_ucx_layer);
    layout->openmpi.errhandler_table = find_table_tail(target, "ompi_errhandler_f_to_c_table",
                                                       layout->null_handle[HANDLE_ERRHANDLER]);
    layout->openmpi.op_table =
        find_table_tail(target, "ompi_op_f_to_c_table", layout->null_handle[HANDLE_OP]);
    if (!check_types(target, layout))
        return fail(error, NO_SIZES "the datatypes of %s have an unknown layout.", path);
    if (!find_groups(target, layout) ||
        (has_world(target) && !check_world(target, layout, own_proc, world)))
        return fail(error, NO_SIZES "the communicators of %s have an unknown layout.", path);
    layout->readable |= READABLE_TYPES | READABLE_COMMS;
    if (!check_own_name(target, layout, own_proc, world))
        return fail(error, NO_PEERS "the process names of %s have an unknown layout.", path);
    layout->readable |= READABLE_PEERS;
    return true;
}

const struct family openmpi_family = {
    .name = "Open MPI",
    .recognizes = recognizes,
    .read_constants = read_constants,
    .init_state = init_state,
    .discover = discover,
};
