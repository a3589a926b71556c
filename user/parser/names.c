#include "parser/names.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "parser/facts.h"

struct output {
    char text[MAX_NAME_BYTES_IN_FILE + 1];
    size_t length;
    jmp_buf full;
};

/* A short name can expand exponentially. The demangler allocates nothing, so it can be left. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;

    if (length > MAX_NAME_BYTES_IN_FILE - output->length)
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

char *name__demangle(const char *name)
{
    struct output output = {0};

    return g_strdup(name__is_mangled(name) && demangle(name, &output) ? output.text : name);
}
