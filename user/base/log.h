/* Messages to the user, on stderr. Control characters from a job's text are escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

void log__error(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log__warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log__info(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Printed only after log__set_verbose(true). */
void log__debug(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log__set_verbose(bool verbose);

/* Sets *error to a message that names the object, the cause and the remedy; returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
