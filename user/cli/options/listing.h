/* What the commands that print a list as text or JSON share. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Reads the value of --format. */
bool listing__parse_format(char *name, bool *is_json, GError **error);
/* The exit status, once it has printed the error or that of writing to stdout. */
int listing__exit_status(const GError *error);
