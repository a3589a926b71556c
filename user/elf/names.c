#include "elf/names.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_NAME_BYTES 4096

struct output {
    char text[MAX_NAME_BYTES + 1];
    size_t length;
    jmp_buf full;
};

const char *name__intern(const char *name)
{
    g_autofree char *cut = name ? g_strndup(name, strnlen(name, MAX_NAME_BYTES)) : NULL;

    return g_intern_string(cut);
}

bool name__is_mangled(const char *name)
{
    return name && g_str_has_prefix(name, "_Z");
}

/* A short name can expand exponentially. The demangler allocates nothing, so it can be left. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;

    if (length > MAX_NAME_BYTES - output->length)
        longjmp(output->full, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
    output->text[output->length] = '\0';
}

static bool demangle(const char *name, struct output *output)
{
    if (setjmp(output->full) != 0)
        return false;
    return cplus_demangle_v3_callback(name, DMGL_ANSI, append, output);
}

const char *name__demangle(const char *name)
{
    struct output output = {0};

    name = name__intern(name);
    return name__is_mangled(name) && demangle(name, &output) ? g_intern_string(output.text) : name;
}
