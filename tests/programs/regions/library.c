/* A shared library that calls IPM's functions. Also valid as C89 and as C++. */
#ifdef OWN_STUBS
#define STUB __attribute__((noinline))
static volatile long sink;

STUB void ipm_region(int direction, char *name)
{
    sink = direction + (long)name;
}

STUB void ipm_event(char *name)
{
    sink = (long)name;
}
#else
#include <ipm.h>
#endif

void in_library(void)
{
    static char name[] = "library";

    ipm_region(1, name);
    ipm_event(name);
    ipm_region(-1, name);
}
