#include "cli/options/listing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"

bool listing__parse_format(char *name, bool *is_json, GError **error)
{
    *is_json = !g_ascii_strcasecmp(g_strstrip(name), "json");
    return *is_json || !g_ascii_strcasecmp(name, "text") ||
           fail(error, "there is no format '%s'; choose text or json", name);
}

int listing__exit_status(const GError *error)
{
    if (error)
        log__error("%s", error->message);
    else if (fflush(stdout) || ferror(stdout))
        log__error("cannot write to stdout: %s", g_strerror(errno));
    else
        return EXIT_SUCCESS;
    return EXIT_FAILURE;
}
