/* Reads --pair LIBRARY:MAKE[=WHERE],FREE[=WHERE], where WHERE is ret, argN or *argN. */
#pragma once

#include <stdbool.h>

#include "capture/kernel/options.h"

/* Adds the pair to the options. */
bool pair_option__parse(const char *text, struct capture_options *options, GError **error);
