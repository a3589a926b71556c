#include "elf/source_lines.h"

#include "elf/debug_files.h"
#include "elf/module_private.h"
#include "parser/names.h"

/* The module's own parser demangles its names: that of its debug file may serve other people. */
static const char *name_by_symbol(struct module *module, u64 address, const char *plain)
{
    const struct symbol *symbol = module__symbol_at(module, address);

    if (!symbol || !name__is_mangled(symbol->name))
        return plain || !symbol ? plain : g_intern_string(symbol->name);
    return module__recall_name(module, (struct query){.kind = ASK_DEMANGLED, .name = symbol->name})
               ?: g_intern_string(symbol->name);
}

void module__describe(struct module *module, const struct viewer *viewer, u64 address,
                      GArray *frames)
{
    const struct debug_files *files = debug_files__find(module, viewer);
    struct query query = {.kind = ASK_LINES, .address = address, .shared = files->shared};
    const struct answer *answer = files->main ? module__recall(files->main, query) : NULL;
    size_t count = answer ? ANSWER_COUNT(answer, struct source_line) : 0;
    struct frame frame = {.module = module->path, .offset = address};
    bool symbol_may_be_better = true;

    for (size_t i = 0; i < count; i++) {
        const struct source_line *line = (const struct source_line *)answer->items + i;

        if (i > 0)
            g_array_append_val(frames, frame);
        frame.function = g_intern_string(answer__text(answer, line->function));
        frame.file = g_intern_string(answer__text(answer, line->file));
        frame.line = line->line;
        symbol_may_be_better = line->symbol_may_be_better;
    }
    if (symbol_may_be_better)
        frame.function = name_by_symbol(module, address, frame.function);
    g_array_append_val(frames, frame);
}

const char *module__line_trouble(const struct module *module, const struct viewer *viewer)
{
    const struct debug_files *files = debug_files__found(module, viewer->rights.user);

    return files && files->main ? files->main->troubles[TOPIC_LINES].cause : NULL;
}
