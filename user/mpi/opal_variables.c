#include "mpi/opal_variables.h"

#include "base/log.h"

#define MAX_DATA_BYTES (32 << 20)
#define MAX_TABLES 256
#define MAX_LISTED 2048 /* Open MPI's own limit */
#define MAX_ENUMERATORS 256
#define CHUNK_WORDS 8192

struct group {
    u64 list_item[5];
    s32 index;
    u64 full_name, project, framework, component;
};

struct enumeration {
    u64 class, references;
    u64 is_static, name, methods[5];
    s32 count;
    u64 items;
};

static void try_table(struct opal *opal, u64 table)
{
    u64 first = opal__table_item(opal, table, 0);

    if (opal__is_a(opal, first, "mca_base_pvar_t"))
        opal->variable_table = table;
    else if (opal__is_a(opal, first, "mca_base_var_group_t"))
        opal->group_table = table;
}

/* Both are static, so they are told from the library's other tables by what they hold. */
static void find_tables(struct opal *opal, const struct target *base)
{
    struct address_span data = target__data(base);
    u64 class = target__variable(base, "opal_pointer_array_t_class");
    u64 end = MIN(data.end, data.start + MAX_DATA_BYTES), words[CHUNK_WORDS];
    unsigned tables = 0;

    for (u64 start = data.start & ~7ULL; class && start < end; start += sizeof(words)) {
        size_t bytes = MIN(sizeof(words), end - start);

        if (space__read(base->space, start, words, bytes))
            continue;
        for (size_t i = 0; i < bytes / sizeof(*words); i++) {
            if (words[i] == class && tables++ < MAX_TABLES)
                try_table(opal, start + i * sizeof(*words));
        }
    }
}

u32 opal_variables__count(struct opal *opal, GError **error)
{
    struct target base;
    u32 count = 0;

    if (!(opal->variable_table && opal->group_table) &&
        opal__find_module(opal->mpi.space, "mca_base_pvar_register", &base))
        find_tables(opal, &base);
    while (count < MAX_LISTED && opal__table_item(opal, opal->variable_table, count))
        count++;
    if (!count)
        fail(error, "Open MPI's registry is empty, or was not found in its memory");
    return count;
}

bool opal_variables__describe(const struct opal *opal, u32 index, struct opal_variable *variable)
{
    u64 address = opal__table_item(opal, opal->variable_table, index);
    struct opal_pvar *raw = &variable->raw;
    struct group group;

    if (!opal__is_a(opal, address, "mca_base_pvar_t") ||
        space__read(opal->mpi.space, address, raw, sizeof(*raw)) || raw->index != (s32)index ||
        !opal__string(opal, raw->name, variable->name, sizeof(variable->name)))
        return false;
    opal__string(opal, raw->description, variable->description, sizeof(variable->description));
    if (space__read(opal->mpi.space, opal__table_item(opal, opal->group_table, raw->group), &group,
                    sizeof(group)))
        return false;
    opal__string(opal, group.framework, variable->framework, sizeof(variable->framework));
    if (!opal__string(opal, group.component, variable->component, sizeof(variable->component)))
        g_strlcpy(variable->component, "base", sizeof(variable->component));
    return true;
}

bool opal_variables__enumerator(const struct opal *opal, const struct opal_variable *variable,
                                u32 item, struct opal_enumerator *enumerator)
{
    struct enumeration enumeration;
    struct {
        s32 value;
        u64 name;
    } pair;

    if (!variable->raw.enumerator || item >= MAX_ENUMERATORS ||
        space__read(opal->mpi.space, variable->raw.enumerator, &enumeration, sizeof(enumeration)) ||
        (s32)item >= enumeration.count ||
        space__read(opal->mpi.space, enumeration.items + item * sizeof(pair), &pair, sizeof(pair)))
        return false;
    enumerator->value = pair.value;
    return opal__string(opal, pair.name, enumerator->name, sizeof(enumerator->name));
}

/* The function is static. A variable that every Linux build registers without a getter shows it. */
u64 opal_variables__plain_getter(const struct opal *opal)
{
    struct opal_variable variable;

    for (u32 i = 0; i < MAX_LISTED && opal_variables__describe(opal, i, &variable); i++) {
        if (!strcmp(variable.name, "mpool_hugepage_bytes_allocated"))
            return variable.raw.getter;
    }
    return 0;
}
