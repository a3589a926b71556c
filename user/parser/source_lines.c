/* From an address to functions, files and lines. */
#include <dwarf.h>

#include "parser/debug_info.h"
#include "parser/names.h"
#include "parser/reply.h"
#include "parser/scopes.h"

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

static bool is_cplusplus(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

/* Only a mangled name has a C++ function's scope, and GCC records none for a static function. */
static void add_line(struct reply *reply, struct scopes *scopes, unsigned level,
                     struct source_line line)
{
    const char *linked = linkage_name(&scopes->functions[level]);
    const char *plain = string_attribute(&scopes->functions[level], DW_AT_name);
    g_autofree char *name = name__demangle(name__is_mangled(linked) || !plain ? linked : plain);

    line.function = reply__add_text(reply, name);
    line.symbol_may_be_better = !linked && level == 0 && (!plain || is_cplusplus(&scopes->unit));
    REPLY_ADD(reply, line);
}

static struct source_line locate_instruction(struct reply *reply, Dwarf_Die *unit, u64 address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;

    dwarf_lineno(row, &line);
    return (struct source_line){NO_TEXT, reply__add_text(reply, dwarf_linesrc(row, NULL, NULL)),
                                MAX(line, 0), true};
}

static struct source_line locate_call(struct reply *reply, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;
    const char *path = NULL;

    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        path = dwarf_filesrc(files, file, NULL, NULL);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    return (struct source_line){.file = reply__add_text(reply, path), .line = line};
}

void image__tell_lines(struct image *image, u64 address, struct reply *reply)
{
    Dwarf *dwarf = image__dwarf(image);
    struct scopes scopes;

    reply->is_partial = !dwarf;
    if (!image->scopes) {
        if (dwarf && image->shared && image__dwarf(image->shared))
            dwarf_setalt(dwarf, image__dwarf(image->shared));
        image->scopes = scope_index__new(dwarf);
    }
    if (!scope_index__find(image->scopes, address, &scopes))
        return;

    struct source_line line = locate_instruction(reply, &scopes.unit, address);

    if (scopes.count == 0)
        REPLY_ADD(reply, line);
    for (unsigned level = scopes.count; level-- > 0;) {
        add_line(reply, &scopes, level, line);
        if (level > 0)
            line = locate_call(reply, &scopes.unit, &scopes.functions[level]);
    }
}
