/* The whole symbol list, built only for the few modules that are probed or appear in a stack. */
#include "elf/symbol_table.h"

/* How far back to look for a function among the labels and data that lie inside it. */
#define MAX_NESTED_SYMBOLS 256

struct symbol_list {
    GArray *symbols;
    char *dynamic_names;
    char *static_names;
};

/* Returns the text that the names point into. */
static char *append_table(const struct module *module, u32 type, GArray *symbols)
{
    struct symbol_table table = symbol_table__load(module, type);

    for (size_t i = 0; i < table.count; i++) {
        const char *name = symbol_table__name(&table, i);

        if (name && symbol__is_defined(&table.entries[i])) {
            struct symbol symbol = symbol__from_entry(&table.entries[i], name);

            g_array_append_val(symbols, symbol);
        }
    }
    g_free(table.entries);
    return table.names;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void drop_repeats(GArray *sorted)
{
    struct symbol *symbols = (struct symbol *)sorted->data;
    unsigned kept = 0;

    for (unsigned i = 0; i < sorted->len; i++)
        if (kept == 0 || compare_symbols(&symbols[kept - 1], &symbols[i]) != 0)
            symbols[kept++] = symbols[i];
    g_array_set_size(sorted, kept);
}

const struct symbol *module__symbols(struct module *module, size_t *count)
{
    if (!module->symbols) {
        struct symbol_list *list = g_new(struct symbol_list, 1);

        list->symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
        list->dynamic_names = append_table(module, SHT_DYNSYM, list->symbols);
        list->static_names = append_table(module, SHT_SYMTAB, list->symbols);
        g_array_sort(list->symbols, compare_symbols);
        drop_repeats(list->symbols);
        module->symbols = list;
    }
    *count = module->symbols->symbols->len;
    return (const struct symbol *)module->symbols->symbols->data;
}

void symbol_list__free(struct symbol_list *list)
{
    if (!list)
        return;
    g_array_unref(list->symbols);
    g_free(list->dynamic_names);
    g_free(list->static_names);
    g_free(list);
}

/* Of a function's aliases, the public and short one is what people know: MPI_Send, not PMPI_Send.
 */
static bool is_better_name(const struct symbol *a, const struct symbol *b)
{
    return a->is_local != b->is_local ? b->is_local : strlen(a->name) <= strlen(b->name);
}

const struct symbol *module__symbol_at(struct module *module, u64 address)
{
    size_t after = 0, end;
    const struct symbol *symbols = module__symbols(module, &end), *best = NULL;

    while (after < end) {
        size_t middle = after + (end - after) / 2;

        if (symbols[middle].address <= address)
            after = middle + 1;
        else
            end = middle;
    }
    for (size_t back = 1; back <= MIN(after, MAX_NESTED_SYMBOLS); back++) {
        const struct symbol *symbol = &symbols[after - back];

        if (best && symbol->address != best->address)
            break;
        if (symbol->is_function && address - symbol->address < MAX(symbol->size, 1) &&
            (!best || is_better_name(symbol, best)))
            best = symbol;
    }
    return best;
}
