#include "cli/options/option_status.h"

#include <errno.h>

#include "base/log.h"

error_t option_status(const GError *error)
{
    if (error)
        log__error("%s", error->message);
    return error ? EINVAL : 0;
}

static bool names(const char *message, const struct argp_option *option)
{
    g_autofree char *name = g_strconcat("--", option->name, NULL);

    return strstr(message, name) != NULL;
}

error_t option_status__naming(const struct argp_option *options, int key, const GError *error)
{
    for (; error && (options->name || options->doc); options++) {
        if (options->name && options->key == key && !names(error->message, options)) {
            log__error("--%s: %s", options->name, error->message);
            return EINVAL;
        }
    }
    return option_status(error);
}
