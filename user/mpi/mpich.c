/*
 * MPICH 4 and 5. It exports none of its objects, so its pools and predefined objects are found by
 * their contents, which also show that each field is where the readers expect it.
 */
#include "base/log.h"
#include "mpi/family.h"
#include "mpi/shapes.h"

#define KIND_SESSION 14
#define FIRST_SESSION 0xb8000000U
#define MAX_OBJECT_BYTES 16384
#define VERSION_5_STATIC_TYPES 100
#define WORLD_NAME "MPI_COMM_WORLD"

/* Version 5 has one more counter before the kind. */
#define POOL_KIND_AT 36, 40

struct pool_image {
    u64 unused[2];
    u64 indirect;
    u32 counters[3];
    u32 kind_and_size[3];
    u64 direct;
    u32 direct_count;
};

struct pool_query {
    u32 kind;
    struct mpich_pool *pool;
};

static bool recognizes(struct module *module)
{
    return module__find_symbol(module, "MPIR_Err_create_code") ||
           module__find_symbol(module, "MPIR_Dup_fn");
}

static void read_constants(const struct target *target G_GNUC_UNUSED, struct mpi_layout *layout)
{
    *layout = (struct mpi_layout){
        .family = FAMILY_MPICH,
        .handle_bytes = 4,
        .status_bytes = 20,
        .readable = READABLE_STATUS,
        .any_source = -2,
        .proc_null = -1,
        .any_tag = -1,
        .root = -3,
        .undefined = -32766,
        .err_in_status = 17,
        .err_pending = 18,
        .in_place = (u64)-1,
        .status_ignore = 1,
        .op_no_op = 0x5800000e,
        .comm_world = MPICH_COMM_WORLD,
        .comm_self = MPICH_COMM_WORLD + 1,
        .mpich.predefined_types = MPICH_PAIR_TYPE_COUNT,
        .null_handle =
            {
                [HANDLE_REQUEST] = 0x2c000000,
                [HANDLE_DATATYPE] = 0x0c000000,
                [HANDLE_GROUP] = 0x08000000,
                [HANDLE_COMM] = 0x04000000,
                [HANDLE_OP] = 0x18000000,
                [HANDLE_WIN] = 0x20000000,
                [HANDLE_INFO] = 0x1c000000,
                [HANDLE_KEYVAL] = 0x24000000,
                [HANDLE_ERRHANDLER] = 0x14000000,
                [HANDLE_MESSAGE] = 0x2c000000,
                [HANDLE_SESSION] = 0x38000000,
            },
    };
}

static bool is_pool(const struct target *target, u64 address, void *context)
{
    const struct pool_query *query = context;
    struct address_span data = target__data(target);
    struct pool_image image;

    if (space__read(target->space, address, &image, sizeof(image)))
        return false;
    /* Version 4 has padding where version 5 has the size. */
    const u32 *kind = &image.kind_and_size[image.kind_and_size[2] != 0];
    u32 bytes = kind[1];
    u64 block = target__pointer(target, image.indirect);

    if (kind[0] != query->kind || bytes < 16 || bytes > MAX_OBJECT_BYTES || bytes % 8 ||
        (image.indirect && target__u32(target, block) != ((u32)MPICH_INDIRECT << 30 | *kind << 26)))
        return false;
    if (image.direct
            ? image.direct < data.start || image.direct >= data.end || !image.direct_count ||
                  (u64)image.direct_count * bytes > data.end - image.direct
            : image.direct_count || query->kind != MPICH_DATATYPE || bytes < 128)
        return false;
    *query->pool = (struct mpich_pool){
        .direct = image.direct,
        .indirect = address + offsetof(struct pool_image, indirect),
        .object_bytes = bytes,
        .direct_count = image.direct_count,
    };
    return true;
}

static bool find_pool(const struct target *target, struct pattern *pattern, struct mpich_pool *pool)
{
    return target__search(target, pattern, &(struct pool_query){pattern->key, pool}) != 0;
}

static bool is_pair_types(const struct target *target, u64 address, void *context)
{
    static const s64 sizes[] = {8, 12, 12, 6}; /* float, double, long and short, each with an int */
    const struct mpich_pool *pool = context;
    struct mpich_type type;

    for (u32 i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (space__read(target->space, address + i * pool->object_bytes, &type, sizeof(type)) ||
            type.handle != MPICH_FIRST_PAIR_TYPE + i || type.size != sizes[i])
            return false;
    return true;
}

static bool find_types(const struct target *target, struct mpich_layout *layout)
{
    static struct pattern pool = {"MPIR_Datatype_mem", MPICH_DATATYPE, {POOL_KIND_AT}, is_pool, 0};
    static struct pattern pairs = {
        "MPIR_Datatype_direct", MPICH_FIRST_PAIR_TYPE, {0}, is_pair_types, 0};
    struct mpich_pool *types = &layout->types;

    if (!find_pool(target, &pool, types))
        return false;
    if (types->direct) {
        /* No predefined type has contents to check, so only the known form is trusted. */
        layout->type_contents_at = types->object_bytes == 280 ? 232 : 0;
        layout->predefined_types = MPICH_PAIR_TYPE_COUNT;
        return is_pair_types(target, types->direct, types);
    }
    /* Version 5 keeps the pairs and the results of MPI_Type_create_f90_* outside the pool. */
    types->direct = target__search(target, &pairs, types);
    types->direct_count = layout->predefined_types = VERSION_5_STATIC_TYPES;
    return types->direct != 0;
}

static bool is_world_and_self(const struct target *target, u64 address, void *context)
{
    const struct mpich_pool *pool = context;

    return target__u32(target, address) == MPICH_COMM_WORLD &&
           target__u32(target, address + pool->object_bytes) == MPICH_COMM_WORLD + 1;
}

/* Leaves builtin 0 if there is no MPI_COMM_WORLD. */
static bool find_comms(const struct target *target, struct mpich_pool *comms)
{
    static struct pattern pool = {"MPIR_Comm_mem", MPICH_COMM, {POOL_KIND_AT}, is_pool, 0};
    static struct pattern builtin = {
        "MPIR_Comm_builtin", MPICH_COMM_WORLD, {0}, is_world_and_self, 0};

    if (!find_pool(target, &pool, comms))
        return false;
    comms->builtin = target__search(target, &builtin, comms);
    return true;
}

static enum init_state init_state(const struct target *target)
{
    static struct pattern sessions = {"MPIR_Session_mem", KIND_SESSION, {POOL_KIND_AT}, is_pool, 0};
    struct mpich_pool pool;

    if (!find_comms(target, &pool))
        return INIT_UNKNOWN;
    if (pool.builtin)
        return INIT_DONE;
    return find_pool(target, &sessions, &pool) &&
                   target__u32(target, pool.direct) == FIRST_SESSION &&
                   find_types(target, &(struct mpich_layout){0})
               ? INIT_DONE
               : INIT_NOT_YET;
}

/* Copies of MPI_COMM_WORLD and MPI_COMM_SELF. */
struct builtin_comms {
    u8 world[MAX_OBJECT_BYTES], self[MAX_OBJECT_BYTES];
};

static bool check_version_4(const struct builtin_comms *comms, size_t name_at,
                            struct mpich_layout *layout, struct world *world)
{
    struct mpich4_comm_sizes all, self;
    size_t at = name_at - sizeof(all);

    memcpy(&all, comms->world + at, sizeof(all));
    memcpy(&self, comms->self + at, sizeof(self));
    if (self.rank != 0 || self.size != 1 || self.remote_size != 1 || self.is_inter ||
        all.rank < 0 || all.rank >= all.size || all.remote_size != all.size || all.is_inter)
        return false;
    layout->version = 4;
    layout->comm_sizes_at = at;
    world->rank = all.rank;
    world->size = all.size;
    return true;
}

static bool check_version_5(const struct builtin_comms *comms, size_t name_at,
                            struct mpich_layout *layout, struct world *world)
{
    struct mpich5_comm all, self;
    struct mpich5_remote all_remote, self_remote;
    size_t at = name_at - sizeof(all_remote) - sizeof(u64);

    memcpy(&all, comms->world, sizeof(all));
    memcpy(&self, comms->self, sizeof(self));
    memcpy(&all_remote, comms->world + at, sizeof(all_remote));
    memcpy(&self_remote, comms->self + at, sizeof(self_remote));
    if (self.rank != 0 || self.size != 1 || self_remote.size != 1 || self.is_inter ||
        all.rank < 0 || all.rank >= all.size || all_remote.size != all.size || all.is_inter)
        return false;
    layout->version = 5;
    layout->comm_sizes_at = at;
    world->rank = all.rank;
    world->size = all.size;
    return true;
}

/* The ch4 device maps MPI_COMM_WORLD by identity, and MPI_COMM_SELF by an offset. */
static bool find_version_4_map(const struct builtin_comms *comms, struct mpich_layout *layout,
                               const struct world *world)
{
    struct mpich4_map all, self;
    unsigned hits = 0;

    for (size_t at = 0; at + sizeof(all) <= layout->comms.object_bytes; at += sizeof(u64)) {
        memcpy(&all, comms->world + at, sizeof(all));
        memcpy(&self, comms->self + at, sizeof(self));
        if (all.code == 2 * MPICH4_MAP_IDENTITY + 1 && !all.job && all.size == world->size &&
            self.code == 2 * MPICH4_MAP_OFFSET + 1 && !self.job && self.size == 1 &&
            self.offset == world->rank) {
            layout->comm_map_at = at;
            hits++;
        }
    }
    return hits == 1;
}

static bool is_version_5_group(const struct target *target, const u8 *comm_image, s64 first)
{
    struct mpich5_comm comm;
    struct mpich5_group group;

    memcpy(&comm, comm_image, sizeof(comm));
    return !space__read(target->space, comm.group, &group, sizeof(group)) &&
           MPICH_KIND(group.handle) == MPICH_GROUP && group.size == comm.size &&
           group.rank == comm.rank && !group.has_table && group.table_or_offset == first &&
           group.stride == 1;
}

/* Fields are found from the name, which programs may change, or else from where it usually is. */
static u8 check_comms(const struct target *target, struct mpich_layout *layout, struct world *world)
{
    static const size_t usual_name_at[] = {116, 200};
    struct builtin_comms copies, *comms = &copies;
    size_t bytes = layout->comms.object_bytes;

    if (bytes < 256 || space__read(target->space, layout->comms.builtin, comms->world, bytes) ||
        space__read(target->space, layout->comms.builtin + bytes, comms->self, bytes))
        return 0;

    const u8 *name = memmem(comms->world + 64, bytes - 64, WORLD_NAME, sizeof(WORLD_NAME));

    if (check_version_4(comms, name ? (size_t)(name - comms->world) : usual_name_at[0], layout,
                        world))
        return READABLE_COMMS | (find_version_4_map(comms, layout, world) ? READABLE_PEERS : 0);
    if (!check_version_5(comms, name ? (size_t)(name - comms->world) : usual_name_at[1], layout,
                         world))
        return 0;
    return is_version_5_group(target, comms->world, 0) &&
                   is_version_5_group(target, comms->self, world->rank)
               ? READABLE_COMMS | READABLE_PEERS
               : READABLE_COMMS;
}

/* With no communicator to check, only the builds known by their object's size can be read. */
static u8 recall_comms(struct mpich_layout *layout)
{
    static const struct {
        u32 object_bytes;
        u16 version, sizes_at, map_at;
    } known[] = {{872, 4, 68, 784}, {1832, 5, 180, 0}};

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (known[i].object_bytes == layout->comms.object_bytes) {
            layout->version = known[i].version;
            layout->comm_sizes_at = known[i].sizes_at;
            layout->comm_map_at = known[i].map_at;
            return READABLE_COMMS | READABLE_PEERS;
        }
    }
    return 0;
}

static bool discover(const struct target *target, struct mpi_layout *layout, struct world *world,
                     GError **error)
{
    const char *path = module__path(target->module);
    struct mpich_layout *mpich = &layout->mpich;

    if (!find_types(target, mpich))
        return fail(error, NO_SIZES "the datatypes of %s have an unknown layout.", path);
    if (find_comms(target, &mpich->comms))
        layout->readable |=
            mpich->comms.builtin ? check_comms(target, mpich, world) : recall_comms(mpich);
    if (!(layout->readable & READABLE_COMMS))
        return fail(error, NO_SIZES "the communicators of %s have an unknown layout.", path);
    layout->readable |= READABLE_TYPES;
    if (!(layout->readable & READABLE_PEERS))
        return fail(error, NO_PEERS "the rank maps of %s have an unknown layout.", path);
    return true;
}

const struct family mpich_family = {
    .name = "MPICH",
    .recognizes = recognizes,
    .read_constants = read_constants,
    .init_state = init_state,
    .discover = discover,
};
