/* What an argp parser returns: 0 if error is NULL, else EINVAL once the error is printed. */
#pragma once

#include <argp.h>
#include <glib.h>

error_t option_status(const GError *error);
/* Makes sure that the message names the option that has this key, if there is one. */
error_t option_status__naming(const struct argp_option *options, int key, const GError *error);
