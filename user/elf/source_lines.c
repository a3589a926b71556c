/* From an address to functions, files and lines. */
#include <dwarf.h>

#include "elf/debug_info.h"
#include "elf/module_private.h"
#include "elf/names.h"
#include "elf/scopes.h"
#include "elf/space.h"

#define MAX_CACHED_ADDRESSES 16384

struct source_lines {
    struct scope_index *scopes;
    GHashTable *described; /* address -> array of struct frame */
};

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *function)
{
    const char *name = string_attribute(function, DW_AT_linkage_name);

    return name ? name : string_attribute(function, DW_AT_MIPS_linkage_name);
}

static const char *symbol_name(struct module *module, u64 address)
{
    const struct symbol *symbol = module__symbol_at(module, address);

    return symbol ? symbol->name : NULL;
}

static bool is_cplusplus(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

/* Only a mangled name has a C++ function's scope, and GCC records none for a static function. */
static const char *function_name(struct module *module, u64 address, struct scopes *scopes,
                                 unsigned level)
{
    const char *linked = linkage_name(&scopes->functions[level]);
    const char *plain = string_attribute(&scopes->functions[level], DW_AT_name);

    if (!linked && level == 0 && (!plain || is_cplusplus(&scopes->unit)))
        linked = symbol_name(module, address);
    return name__demangle(name__is_mangled(linked) || !plain ? linked : plain);
}

static void locate_instruction(Dwarf_Die *unit, struct frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, frame->offset);
    int line = 0;

    dwarf_lineno(row, &line);
    frame->file = name__intern(dwarf_linesrc(row, NULL, NULL));
    frame->line = MAX(line, 0);
}

static void locate_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;

    frame->file = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame->file = name__intern(dwarf_filesrc(files, file, NULL, NULL));
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    frame->line = line;
}

static GArray *describe(struct module *module, u64 address)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct frame frame = {.module = module->path, .offset = address};
    struct scopes scopes;

    if (scope_index__find(module->lines->scopes, address, &scopes))
        locate_instruction(&scopes.unit, &frame);
    for (unsigned level = scopes.count; level-- > 1;) {
        frame.function = function_name(module, address, &scopes, level);
        g_array_append_val(frames, frame);
        locate_call(&scopes.unit, &scopes.functions[level], &frame);
    }
    frame.function = scopes.count > 0 ? function_name(module, address, &scopes, 0)
                                      : name__demangle(symbol_name(module, address));
    g_array_append_val(frames, frame);
    return frames;
}

void module__describe(struct module *module, u64 address, GArray *frames)
{
    if (!module->lines) {
        module->lines = g_new(struct source_lines, 1);
        module->lines->scopes = scope_index__new(module__dwarf(module));
        module->lines->described =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    }

    GHashTable *described = module->lines->described;
    GArray *found = g_hash_table_lookup(described, GSIZE_TO_POINTER(address));

    if (!found) {
        if (g_hash_table_size(described) >= MAX_CACHED_ADDRESSES)
            g_hash_table_remove_all(described);
        found = describe(module, address);
        g_hash_table_insert(described, GSIZE_TO_POINTER(address), found);
    }
    g_array_append_vals(frames, found->data, found->len);
}

void source_lines__free(struct source_lines *lines)
{
    if (!lines)
        return;
    scope_index__free(lines->scopes);
    g_hash_table_unref(lines->described);
    g_free(lines);
}

void space__describe_call(struct space *space, u64 return_address, GArray *frames)
{
    u64 call = return_address - 1;
    const struct mapping *mapping = space__mapping_at(space, call);

    if (mapping)
        module__describe(mapping->module, call - mapping->bias, frames);
    else
        g_array_append_vals(frames, &(struct frame){.offset = call}, 1);
}
