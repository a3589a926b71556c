#include "buffers/code_owners.h"

#include <string.h>

#include "base/text.h"
#include "mpi/library.h"

bool code_owners__is_runtime(const struct module *module)
{
    /* The last three stand in for munmap. */
    static const char *const names[] = {
        "libc.so",     "libm.so",     "libmvec",   "ld-linux",    "libstdc++",
        "libc++",      "libgfortran", "libatomic", "libjemalloc", "libtcmalloc",
        "libmimalloc", "libopen-pal", "libucm",    "libucs",
    };
    const char *soname = module__soname(module);

    for (size_t i = 0; soname && i < G_N_ELEMENTS(names); i++) {
        if (g_str_has_prefix(soname, names[i]))
            return true;
    }
    return false;
}

enum code_owner code_owners__find(struct space *space, const struct module *library, u64 address,
                                  bool in_first_thread)
{
    static const enum code_owner owners[] = {[MODULE_OTHER] = OWNER_OTHER,
                                             [MODULE_LIBRARY] = OWNER_LIBRARY,
                                             [MODULE_WRAPPER] = OWNER_LIBRARY,
                                             [MODULE_APPLICATION] = OWNER_APPLICATION};
    const struct mapping *mapping = space__mapping_at(space, address);

    if (!mapping || code_owners__is_runtime(mapping->module))
        return OWNER_RUNTIME;
    if (mapping->module != library || !module__is_program(mapping->module))
        return owners[library__module_role(mapping->module)];

    /* With MPI linked in, its entry points tell it apart, but nothing tells its threads apart. */
    const struct symbol *symbol = module__symbol_at(mapping->module, address - mapping->bias);

    return !in_first_thread || (symbol && library__wrapped_function(symbol->name))
               ? OWNER_LIBRARY
               : OWNER_APPLICATION;
}

/* Python names the code that it has generated or built in with angle brackets. */
static bool is_in_system_source(const struct frame *frame)
{
    return frame->file &&
           (g_str_has_suffix(frame->file, "/mpitrace_watch.h") ||
            g_str_has_prefix(frame->file, "/usr/include/") ||
            strstr(frame->file, "/include/c++/") || strstr(frame->file, "/lib/gcc/") ||
            strstr(frame->file, "/sysroot/usr/include/") || strstr(frame->file, "/lib/python3") ||
            strstr(frame->file, "/lib64/python3") || frame->file[0] == '<');
}

GArray *code_owners__describe(const struct fault *fault, place_describer *describe, void *context)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    guint foreign = 0, first = 0;

    for (u32 i = 0; i < fault->depth; i++) {
        describe(context, fault->return_addresses[i], frames);
        if (i < fault->application)
            foreign = frames->len;
    }
    for (; first + 1 < frames->len; first++) {
        const struct frame *frame = &g_array_index(frames, struct frame, first);

        if (!is_in_system_source(frame) && (frame->file || first >= foreign))
            break;
    }
    /* As in a script that is installed among its libraries. */
    if (frames->len && is_in_system_source(&g_array_index(frames, struct frame, first)))
        first = MIN(foreign, first);
    return g_array_remove_range(frames, 0, first);
}

static char *line_for(const struct frame *frame, int number)
{
    g_autofree char *line =
        frame->file ? g_strdup_printf("#%d %s at %s:%u", number, frame->function ?: "?",
                                      frame->file, frame->line)
                    : g_strdup_printf("#%d %s in %s+0x%llx", number, frame->function ?: "?",
                                      frame->module ?: "?", frame->offset);

    return text__printable(line);
}

static void describe_call(void *space, u64 place, GArray *frames)
{
    space__describe_call(space, place, frames);
}

int code_owners__print(struct space *space, const struct fault *stack, size_t room_bytes,
                       GString *text)
{
    g_autoptr(GArray) frames = code_owners__describe(stack, describe_call, space);
    int count = 0;

    for (; (guint)count < frames->len; count++) {
        g_autofree char *line = line_for(&g_array_index(frames, struct frame, count), count);

        if (text->len + strlen(line) + sizeof("\n") > room_bytes)
            break;
        g_string_append_printf(text, "%s\n", line);
    }
    return count;
}
