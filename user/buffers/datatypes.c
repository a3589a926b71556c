#include "buffers/datatypes.h"

#define MAX_DATATYPES 65536

struct datatypes {
    const struct mpi_process *mpi;
    GHashTable *by_handle;
};

static void free_type(gpointer data)
{
    struct datatype *type = data;

    footprint__free(type->map);
    g_free(type);
}

struct datatypes *datatypes__new(const struct mpi_process *mpi)
{
    struct datatypes *types = g_new(struct datatypes, 1);

    *types = (struct datatypes){mpi, g_hash_table_new_full(NULL, NULL, NULL, free_type)};
    return types;
}

void datatypes__free(struct datatypes *types)
{
    g_hash_table_unref(types->by_handle);
    g_free(types);
}

bool datatypes__is_full(const struct datatypes *types)
{
    return g_hash_table_size(types->by_handle) >= MAX_DATATYPES;
}

struct datatype *datatypes__keep(struct datatypes *types, u64 handle,
                                 const struct type_bounds *bounds, struct footprint *map)
{
    struct datatype *type = g_new0(struct datatype, 1);

    footprint__seal(map);
    *type = (struct datatype){.map = map, .size = bounds->size, .extent = bounds->extent};
    g_hash_table_insert(types->by_handle, GSIZE_TO_POINTER(handle), type);
    return type;
}

/* Only the pairs for MPI_MINLOC have sizes that are no power of two, and they are padded to one. */
static void map_predefined(struct type_bounds *bounds, struct footprint *map)
{
    bounds->extent = bounds->size > 1 ? 1LL << g_bit_storage(bounds->size - 1) : bounds->size;
    if (bounds->size == sizeof(short) + sizeof(int)) {
        footprint__add(map, 0, sizeof(short));
        footprint__add(map, sizeof(int), sizeof(int));
    } else {
        footprint__add(map, 0, bounds->size);
    }
}

const struct datatype *datatypes__find(struct datatypes *types, u64 handle)
{
    struct datatype *type;
    struct type_bounds bounds;

    handle = mpi_process__handle(types->mpi, handle);
    type = g_hash_table_lookup(types->by_handle, GSIZE_TO_POINTER(handle));
    if (type || g_hash_table_size(types->by_handle) >= 2 * MAX_DATATYPES ||
        !mpi_process__read_type(types->mpi, handle, &bounds))
        return type;

    struct footprint *map = footprint__new();

    if (bounds.predefined)
        map_predefined(&bounds, map);
    else if (!bounds.size || footprint__offset(bounds.low, 1, bounds.size) == bounds.high)
        footprint__add(map, bounds.low, bounds.size);
    else
        footprint__give_up(map);
    type = datatypes__keep(types, handle, &bounds, map);
    type->only_for_receives = !bounds.predefined && bounds.size;
    return type;
}

void datatypes__forget(struct datatypes *types, u64 handle)
{
    g_hash_table_remove(types->by_handle, GSIZE_TO_POINTER(handle));
}

void datatypes__forget_all(struct datatypes *types)
{
    g_hash_table_remove_all(types->by_handle);
}
