/* Names from a job's files, as people read them. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool name__is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* A new string: a C++ name with its scope but without its parameters; any other name unchanged. */
char *name__demangle(const char *name);
