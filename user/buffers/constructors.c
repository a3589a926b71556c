#include "buffers/constructors.h"

#include <string.h>

#include "mpi/calls.h"

#define MAX_DIMENSIONS 32

struct construction {
    struct datatypes *types;
    const struct mpi_process *mpi;
    const u64 *args;    /* by position */
    size_t count_bytes; /* 4, or 8 in the large-count forms */
    unsigned form;
    struct footprint *map;
};

enum form {
    IN_BYTES = 1 << 0,   /* displacements are bytes, not extents of the old type */
    ONE_LENGTH = 1 << 1, /* one block length, not an array of them */
    MANY_TYPES = 1 << 2,
};

/* The constants of array constructors, which each library numbers in its own way. */
static const struct array_constants {
    s32 order_c, block, cyclic, default_argument;
} array_constants[] = {
    [FAMILY_OPEN_MPI] = {0, 0, 1, -1},
    [FAMILY_MPICH] = {56, 121, 122, -49767},
    [FAMILY_ABI] = {12, 17, 18, 19},
};

static s64 count_at(const struct construction *made, int position)
{
    return made->count_bytes == sizeof(s32) ? (s32)made->args[position] : (s64)made->args[position];
}

static s64 *array_at(const struct construction *made, int position, s64 count, size_t width)
{
    return memory__read_numbers(made->mpi->pid, made->args[position], count, width);
}

/* Makes the map unknown if the type's is not certain. */
static const struct datatype *old_type(const struct construction *made, u64 handle)
{
    const struct datatype *type = datatypes__find(made->types, handle);

    if (type && !type->only_for_receives)
        return type;
    footprint__give_up(made->map);
    return NULL;
}

static void copy(struct construction *made)
{
    const struct datatype *old = old_type(made, made->args[1]);

    if (old)
        footprint__add_copies(made->map, old->map, 0, 1, 0);
}

static void contiguous(struct construction *made)
{
    const struct datatype *old = old_type(made, made->args[2]);

    if (old)
        footprint__add_copies(made->map, old->map, 0, count_at(made, 1), old->extent);
}

static void vector(struct construction *made)
{
    const struct datatype *old = old_type(made, made->args[4]);
    g_autoptr(footprint_t) block = footprint__new();

    if (!old)
        return;
    footprint__add_copies(block, old->map, 0, count_at(made, 2), old->extent);
    footprint__add_copies(made->map, block, 0, count_at(made, 1),
                          made->form & IN_BYTES
                              ? (s64)made->args[3]
                              : footprint__offset(0, count_at(made, 3), old->extent));
}

static void indexed(struct construction *made)
{
    s64 count = count_at(made, 1);
    g_autofree s64 *lengths =
        array_at(made, 2, made->form & ONE_LENGTH ? 0 : count, made->count_bytes);
    g_autofree s64 *places =
        array_at(made, 3, count, made->form & IN_BYTES ? sizeof(s64) : made->count_bytes);
    g_autofree s64 *handles =
        array_at(made, 4, made->form & MANY_TYPES ? count : 0, made->mpi->layout->handle_bytes);

    if (!lengths || !places || !handles) {
        footprint__give_up(made->map);
        return;
    }
    for (s64 i = 0; i < count && !made->map->unknown; i++) {
        const struct datatype *old =
            old_type(made, made->form & MANY_TYPES ? (u64)handles[i] : made->args[4]);

        if (old)
            footprint__add_copies(
                made->map, old->map,
                footprint__offset(0, places[i], made->form & IN_BYTES ? 1 : old->extent),
                made->form & ONE_LENGTH ? count_at(made, 2) : lengths[i], old->extent);
    }
}

/* Of a dimension's size entries, those in blocks of length, from first on, a period apart. */
struct dimension {
    s64 size, first, length, period;
};

static struct footprint *spread(const struct footprint *inner, s64 unit, struct dimension taken)
{
    struct footprint *outer = footprint__new();
    g_autoptr(footprint_t) block = footprint__new();

    if (taken.first < 0 || taken.length <= 0 || taken.period < taken.length ||
        taken.first >= taken.size)
        return outer;

    s64 whole = (taken.size - taken.first) / taken.period;
    s64 rest_at = taken.first + whole * taken.period;

    footprint__add_copies(block, inner, 0, taken.length, unit);
    footprint__add_copies(outer, block, footprint__offset(0, taken.first, unit), whole,
                          footprint__offset(0, taken.period, unit));
    footprint__add_copies(outer, inner, footprint__offset(0, rest_at, unit),
                          MIN(taken.length, taken.size - rest_at), unit);
    return outer;
}

static void map_array(struct construction *made, const struct dimension *dimensions, s64 count,
                      int order_position)
{
    const struct datatype *old = old_type(made, made->args[order_position + 1]);
    bool last_is_fastest =
        (s32)made->args[order_position] == array_constants[made->mpi->layout->family].order_c;
    struct footprint *part = NULL;

    if (!old)
        return;
    for (s64 i = 0, unit = old->extent; i < count; i++) {
        struct dimension taken = dimensions[last_is_fastest ? count - 1 - i : i];
        struct footprint *wider = spread(part ?: old->map, unit, taken);

        footprint__free(part);
        part = wider;
        unit = footprint__offset(0, taken.size, unit);
    }
    if (part)
        footprint__add_copies(made->map, part, 0, 1, 0);
    footprint__free(part);
}

static void subarray(struct construction *made)
{
    s64 count = (s32)made->args[1];
    g_autofree s64 *sizes = array_at(made, 2, count, made->count_bytes);
    g_autofree s64 *lengths = array_at(made, 3, count, made->count_bytes);
    g_autofree s64 *starts = array_at(made, 4, count, made->count_bytes);
    struct dimension dimensions[MAX_DIMENSIONS];

    if (!sizes || !lengths || !starts || count > MAX_DIMENSIONS)
        return;
    for (s64 i = 0; i < count; i++)
        dimensions[i] = (struct dimension){sizes[i], starts[i], lengths[i], sizes[i]};
    map_array(made, dimensions, count, 5);
}

static void darray(struct construction *made)
{
    const struct array_constants *constants = &array_constants[made->mpi->layout->family];
    s64 rank = (s32)made->args[2], count = (s32)made->args[3];
    g_autofree s64 *sizes = array_at(made, 4, count, made->count_bytes);
    g_autofree s64 *ways = array_at(made, 5, count, sizeof(s32));
    g_autofree s64 *lengths = array_at(made, 6, count, sizeof(s32));
    g_autofree s64 *grid = array_at(made, 7, count, sizeof(s32));
    struct dimension dimensions[MAX_DIMENSIONS];

    if (!sizes || !ways || !lengths || !grid || count > MAX_DIMENSIONS)
        return;
    /* The grid of processes is in row-major order, whatever the array's is. */
    for (s64 i = count; i-- > 0; rank /= grid[i]) {
        s64 length = lengths[i];

        if (grid[i] <= 0 || sizes[i] <= 0)
            return;
        if (ways[i] != constants->block && ways[i] != constants->cyclic) {
            if (grid[i] != 1)
                return; /* the libraries disagree on what that means */
            length = sizes[i];
        } else if (length == constants->default_argument) {
            length = ways[i] == constants->cyclic ? 1 : (sizes[i] - 1) / grid[i] + 1;
        }
        dimensions[i] = (struct dimension){sizes[i], footprint__offset(0, rank % grid[i], length),
                                           length, footprint__offset(0, grid[i], length)};
    }
    map_array(made, dimensions, count, 8);
}

static const struct {
    const char *name; /* after MPI_Type_, and without _c */
    void (*build)(struct construction *made);
    unsigned form;
} constructors[] = {
    {"dup", copy, 0},
    {"create_resized", copy, 0},
    {"contiguous", contiguous, 0},
    {"vector", vector, 0},
    {"hvector", vector, IN_BYTES},
    {"create_hvector", vector, IN_BYTES},
    {"indexed", indexed, 0},
    {"hindexed", indexed, IN_BYTES},
    {"create_hindexed", indexed, IN_BYTES},
    {"create_indexed_block", indexed, ONE_LENGTH},
    {"create_hindexed_block", indexed, ONE_LENGTH | IN_BYTES},
    {"struct", indexed, MANY_TYPES | IN_BYTES},
    {"create_struct", indexed, MANY_TYPES | IN_BYTES},
    {"create_subarray", subarray, 0},
    {"create_darray", darray, 0},
};

/* Fills the map from the arguments, or makes it unknown. */
static void apply(struct construction *construction, unsigned function)
{
    const char *name = call_table[function].name + strlen("MPI_Type_");

    for (size_t i = 0; i < G_N_ELEMENTS(constructors); i++) {
        size_t length = strlen(constructors[i].name);

        if (!strncmp(name, constructors[i].name, length) &&
            (!name[length] || !strcmp(name + length, "_c"))) {
            construction->form = constructors[i].form;
            constructors[i].build(construction);
        }
    }
    if (!construction->map->runs->len)
        footprint__give_up(construction->map);
}

/* Guards against a constructor that was misread, and a library that keeps its bounds elsewhere. */
static bool agrees(const struct footprint *map, const struct type_bounds *bounds)
{
    return !map->unknown && map->bytes && map->low >= bounds->low && map->high <= bounds->high &&
           (map->low == bounds->low || map->high == bounds->high);
}

void constructors__learn(struct datatypes *types, const struct mpi_process *mpi,
                         const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;
    u64 handle = mpi_process__read_handle(mpi, call->args[rule->position[ROLE_MADE]]);
    struct construction construction = {
        .types = types,
        .mpi = mpi,
        .args = call->args,
        .count_bytes = rule->flags & CALL_LARGE_COUNT ? sizeof(s64) : sizeof(s32),
    };
    struct type_bounds bounds;

    datatypes__forget(types, handle);
    if (datatypes__is_full(types) || !mpi_process__read_type(mpi, handle, &bounds) ||
        bounds.predefined)
        return;
    construction.map = footprint__new();
    apply(&construction, call->note.function);
    footprint__seal(construction.map);
    if (agrees(construction.map, &bounds))
        datatypes__keep(types, handle, &bounds, construction.map);
    else
        footprint__free(construction.map);
}
