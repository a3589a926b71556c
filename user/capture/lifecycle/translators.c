/*
 * The kernel maps one program. A translator is that program itself, or is put into it, so there is
 * a second one. Or it is built as a library, and is still what the kernel has run.
 */
#include "capture/lifecycle/translators.h"

#include "base/log.h"

static bool is_own_program(pid_t pid, const struct module *module)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *target = g_file_read_link(path, NULL);

    return !target || g_str_has_prefix(target, module__path(module));
}

static unsigned is_loader(struct module *module)
{
    return module__find_symbol(module, "_dl_debug_state") != NULL;
}

bool translators__is_at_work(pid_t pid, const struct space *space)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);
    const struct module *program = NULL;

    for (size_t i = 0; i < count; i++) {
        if (mappings[i].gone || !module__is_program(mappings[i].module))
            continue;
        if (program && program != mappings[i].module)
            return true;
        program = mappings[i].module;
    }
    if (!program || is_own_program(pid, program))
        return false;
    /* As in `ld.so ./app`. */
    for (size_t i = 0; i < count; i++) {
        if (is_own_program(pid, mappings[i].module))
            return !module__ask_once(mappings[i].module, is_loader);
    }
    return true;
}

bool translators__refuse(pid_t pid, GError **error)
{
    return fail(error,
                "cannot trace process %d: it runs under a translator, such as Valgrind, and would "
                "die of a probe",
                pid);
}
