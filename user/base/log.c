#include "base/log.h"

#include <stdio.h>

#include "base/progress.h"
#include "base/text.h"

static bool verbose_enabled;

static void G_GNUC_PRINTF(2, 0) print(const char *level, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text__printable(message);

    progress__erase();
    fprintf(stderr, "mpitrace: %s%s\n", level, printable);
}

#define DEFINE_LEVEL(function, level, enabled)                                                     \
    void function(const char *format, ...)                                                         \
    {                                                                                              \
        va_list arguments;                                                                         \
                                                                                                   \
        if (!(enabled))                                                                            \
            return;                                                                                \
        va_start(arguments, format);                                                               \
        print(level, format, arguments);                                                           \
        va_end(arguments);                                                                         \
    }

DEFINE_LEVEL(log__error, "error: ", true)
DEFINE_LEVEL(log__warning, "warning: ", true)
DEFINE_LEVEL(log__info, "", true)
DEFINE_LEVEL(log__debug, "debug: ", verbose_enabled)

void log__set_verbose(bool verbose)
{
    verbose_enabled = verbose;
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(g_quark_from_string("mpitrace"), 0, format, arguments));
    va_end(arguments);
    return false;
}
