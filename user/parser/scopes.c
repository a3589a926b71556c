/*
 * libdw's own searches need .debug_aranges, which clang omits, and miss a function that is nested
 * in another, as Fortran's contained procedures and C++ lambdas are.
 */
#include "parser/scopes.h"

#include <dwarf.h>
#include <glib.h>

#define MAX_NESTING 256
#define MAX_RANGES (1 << 21)

struct range {
    u64 start, end;
    void *entry; /* Dwarf_Die.addr */
};

struct scope_index {
    Dwarf *dwarf;
    GArray *units;         /* struct range */
    GHashTable *functions; /* a unit's entry -> array of struct range, once it has been needed */
};

static void append_ranges(GArray *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0;
         ranges->len < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1) /* linkers leave discarded code at 0 or 1 */
            g_array_append_vals(ranges, &(struct range){start, end, die->addr}, 1);
}

static bool find_range(Dwarf *dwarf, const GArray *ranges, u64 address, Dwarf_Die *die)
{
    for (unsigned i = 0; i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);

        if (address >= range->start && address < range->end)
            return dwarf_die_addr_die(dwarf, range->entry, die);
    }
    return false;
}

struct scope_index *scope_index__new(Dwarf *dwarf)
{
    struct scope_index *index = g_new(struct scope_index, 1);
    Dwarf_Die die;

    index->dwarf = dwarf;
    index->units = g_array_new(FALSE, FALSE, sizeof(struct range));
    index->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    /* Asking for the split unit as well would make libdw open a path that the file names. */
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            append_ranges(index->units, &die);
    return index;
}

void scope_index__free(struct scope_index *index)
{
    if (!index)
        return;
    g_array_unref(index->units);
    g_hash_table_unref(index->functions);
    g_free(index);
}

static GArray *list_functions(Dwarf_Die *unit)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    Dwarf_Die path[MAX_NESTING];
    int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;
    const char *last_entry = unit->addr;

    /* Entries lie in the order of this walk, unless the file is damaged. */
    while (depth >= 0 && (const char *)path[depth].addr > last_entry) {
        last_entry = path[depth].addr;
        if (dwarf_tag(&path[depth]) == DW_TAG_subprogram)
            append_ranges(ranges, &path[depth]);
        if (depth + 1 < MAX_NESTING && dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    return ranges;
}

static bool enter_child_at(Dwarf_Die *die, u64 address)
{
    for (int end = dwarf_child(die, die); !end; end = dwarf_siblingof(die, die))
        if (dwarf_tag(die) != DW_TAG_subprogram && dwarf_haspc(die, address) > 0)
            return true;
    return false;
}

bool scope_index__find(struct scope_index *index, u64 address, struct scopes *scopes)
{
    Dwarf_Die die;

    scopes->count = 0;
    if (!find_range(index->dwarf, index->units, address, &scopes->unit))
        return false;

    GArray *functions = g_hash_table_lookup(index->functions, scopes->unit.addr);

    if (!functions) {
        functions = list_functions(&scopes->unit);
        g_hash_table_insert(index->functions, scopes->unit.addr, functions);
    }
    if (!find_range(index->dwarf, functions, address, &die))
        return true;
    scopes->functions[scopes->count++] = die;
    while (enter_child_at(&die, address)) {
        /* Past the limit the innermost takes the last place, since the line belongs to it. */
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
            scopes->count = MIN(scopes->count + 1, MAX_INLINE_DEPTH);
            scopes->functions[scopes->count - 1] = die;
        }
    }
    return true;
}
