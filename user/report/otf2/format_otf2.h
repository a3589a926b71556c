/* A timeline for Vampir and its kin. It is a folder, not a stream. */
#pragma once

#include "record/record.h"

/* Replaces nothing, and leaves nothing behind if it fails. */
bool format_otf2__write(const struct record *record, const char *folder, GError **error);
