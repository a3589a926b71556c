#include "mpi/opal.h"

#include "base/log.h"
#include "mpi/library.h"
#include "mpi/shapes.h"

#define PAGE_BYTES 4096
#define MAX_TAIL_AT 160
#define MAX_NAME_AT 320
#define MAX_COMMS (1 << 17)
#define MAX_PEERS (1 << 18)
#define MAX_COMMS_BY_NAME 8192
#define MAX_NAMES_SHOWN 12

bool opal__find_module(struct space *space, const char *symbol, struct target *target)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);

    /* Loading a module's symbols is most of a read's time. A program may hold just a copy. */
    for (int programs = 0; programs < 2; programs++) {
        for (size_t i = 0; i < count; i++) {
            struct module *module = mappings[i].module;
            const char *soname = module__soname(module);
            bool is_candidate =
                programs ? !soname && module__is_program(module)
                         : soname && (strstr(soname, "mpi") || strstr(soname, "open-pal"));

            if (!mappings[i].gone && is_candidate && module__find_symbol(module, symbol)) {
                *target = (struct target){module, space, mappings[i].bias};
                return true;
            }
        }
    }
    return false;
}

bool opal__string(const struct opal *opal, u64 address, char *text, size_t capacity)
{
    text[capacity - 1] = '\0';
    /* A page at a time, since the next may not be mapped. */
    for (size_t at = 0, bytes; at < capacity - 1; at += bytes) {
        bytes = MIN(capacity - 1 - at, PAGE_BYTES - (address + at) % PAGE_BYTES);
        if (space__read(opal->mpi.space, address + at, text + at, bytes)) {
            *text = '\0';
            return false;
        }
        if (memchr(text + at, '\0', bytes))
            break;
    }
    return true;
}

bool opal__is_a(const struct opal *opal, u64 object, const char *class_name)
{
    u64 class = object ? target__pointer(&opal->mpi, object) : 0;
    char name[OPAL_NAME_BYTES];

    return class && opal__string(opal, target__pointer(&opal->mpi, class), name, sizeof(name)) &&
           !strcmp(name, class_name);
}

static struct openmpi_table read_table(const struct opal *opal, u64 table)
{
    struct openmpi_table tail;

    if (space__read(opal->mpi.space, table + opal->table_tail_at, &tail, sizeof(tail)) ||
        tail.size < 0 || tail.size > tail.max_size || !tail.items)
        return (struct openmpi_table){0};
    return tail;
}

u32 opal__table_size(const struct opal *opal, u64 table)
{
    return MIN(read_table(opal, table).size, MAX_COMMS);
}

u64 opal__table_item(const struct opal *opal, u64 table, u32 index)
{
    struct openmpi_table tail = read_table(opal, table);

    return index < (u32)tail.size ? target__pointer(&opal->mpi, tail.items + index * sizeof(u64))
                                  : 0;
}

/* MPI_COMM_NULL is number 2 in Fortran. */
static bool find_table_tail(struct opal *opal)
{
    for (opal->table_tail_at = 0; opal->table_tail_at <= MAX_TAIL_AT; opal->table_tail_at += 8) {
        if (opal__table_item(opal, opal->comm_table, 2) == opal->layout.null_handle[HANDLE_COMM])
            return true;
    }
    return false;
}

static bool read_comm_name(const struct opal *opal, u64 comm, char name[OPAL_NAME_BYTES])
{
    u64 field = comm + opal->comm_name_at;

    return opal__string(opal,
                        opal->comm_name_is_pointer ? target__pointer(&opal->mpi, field) : field,
                        name, OPAL_NAME_BYTES);
}

/* Version 4 keeps the name within the communicator, and version 5 points to it. */
static bool find_comm_name(struct opal *opal)
{
    char name[OPAL_NAME_BYTES];

    for (unsigned form = 0; form < 2 * MAX_NAME_AT / 8; form++) {
        opal->comm_name_at = form / 2 * 8;
        opal->comm_name_is_pointer = form % 2;
        if (read_comm_name(opal, opal->layout.null_handle[HANDLE_COMM], name) &&
            !strcmp(name, "MPI_COMM_NULL"))
            return true;
    }
    return false;
}

static bool discover(struct opal *opal, struct space *space, GError **error)
{
    struct world world;

    if (!opal__find_module(space, "ompi_comm_f_to_c_table", &opal->mpi))
        return fail(error,
                    "it is no Open MPI rank, and only those have variables that can be read");
    if (library__init_state(opal->mpi.module, space) != INIT_DONE)
        return fail(error, "it has not finished MPI_Init");
    library__discover(opal->mpi.module, space, &opal->layout, &world, NULL);
    opal->comm_table = target__variable(&opal->mpi, "ompi_comm_f_to_c_table");
    opal->comm_class = target__variable(&opal->mpi, "ompi_communicator_t_class");
    if (!(opal->layout.readable & READABLE_COMMS) || !find_table_tail(opal) ||
        !find_comm_name(opal))
        return fail(error, "it has finalized MPI, or the objects of %s have an unknown layout",
                    module__path(opal->mpi.module));
    return true;
}

struct opal *opal__new(struct space *space, GError **error)
{
    struct opal *opal = g_new0(struct opal, 1);

    if (!discover(opal, space, error))
        g_clear_pointer(&opal, g_free);
    return opal;
}

void opal__comm_name(const struct opal *opal, u64 comm, u32 fortran_handle,
                     char name[OPAL_NAME_BYTES])
{
    if (!read_comm_name(opal, comm, name) || !*name)
        g_snprintf(name, OPAL_NAME_BYTES, "#%u", fortran_handle);
}

u32 opal__peer_count(const struct opal *opal, u64 comm)
{
    const struct openmpi_layout *layout = &opal->layout.openmpi;
    u64 remote = comm + layout->comm_groups_at + offsetof(struct openmpi_groups, remote);
    struct openmpi_group group;

    if (!comm || target__pointer(&opal->mpi, comm) != opal->comm_class ||
        space__read(opal->mpi.space, target__pointer(&opal->mpi, remote), &group, sizeof(group)) ||
        group.class != layout->group_class || group.size < 0 || group.size > MAX_PEERS)
        return 0;
    return group.size;
}

static u64 find_named_comm(const struct opal *opal, const char *typed, GError **error)
{
    g_autofree char *prefixed = g_strconcat("MPI_COMM_", typed, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    u32 size = opal__table_size(opal, opal->comm_table), seen = 0, matches = 0;
    u64 found = 0;

    for (u32 handle = 0; handle < MIN(size, MAX_COMMS_BY_NAME); handle++) {
        u64 comm = opal__table_item(opal, opal->comm_table, handle);
        char name[OPAL_NAME_BYTES];

        if (!opal__peer_count(opal, comm))
            continue;
        opal__comm_name(opal, comm, handle, name);
        if (!g_ascii_strcasecmp(name, typed) || !g_ascii_strcasecmp(name, prefixed)) {
            found = comm;
            matches++;
        }
        if (++seen <= MAX_NAMES_SHOWN)
            g_string_append_printf(names, *name == '#' ? ", %s" : ", %s (#%u)", name, handle);
    }
    if (matches == 1)
        return found;
    fail(error, "the process has %s '%s'; it has %s%s",
         matches ? "several communicators named" : "no communicator", typed,
         seen ? names->str + 2 : "none", seen > MAX_NAMES_SHOWN ? " and more" : "");
    return 0;
}

u64 opal__find_comm(const struct opal *opal, const char *name, GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdup(name ?: "MPI_COMM_WORLD"));
    guint64 handle;
    u64 comm = name ? 0 : opal->layout.comm_world;

    if (g_ascii_string_to_unsigned(typed + (*typed == '#'), 10, 0, MAX_COMMS, &handle, NULL))
        comm = opal__table_item(opal, opal->comm_table, handle);
    return opal__peer_count(opal, comm) ? comm : find_named_comm(opal, typed, error);
}
