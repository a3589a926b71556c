/* Names from a job's files, as people read them. Results are interned, and NULL gives NULL. */
#pragma once

#include <stdbool.h>

/* Cut to 4,096 bytes. */
const char *name__intern(const char *name);
bool name__is_mangled(const char *name);
/* A C++ name with its scope but without its parameters; any other name unchanged. */
const char *name__demangle(const char *name);
