/*
 * Preloaded, it keeps a program from starting until a tracer has it. The tracer answers nothing
 * while it takes a process on, so by then all the probes are in place.
 */
#include <mpitrace_pvar.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_S 40

__attribute__((constructor)) static void await_tracer(void)
{
    time_t deadline = time(NULL) + PATIENCE_S;
    mpitrace_pvar_process self;

    /* No tracer comes for the helpers that MPI starts. */
    unsetenv("LD_PRELOAD");
    while (mpitrace_pvar_open(getpid(), &self)) {
        if (time(NULL) > deadline) {
            fprintf(stderr, "gave up waiting for a tracer: %s\n", mpitrace_pvar_last_error());
            _exit(1);
        }
        usleep(5000);
    }
    mpitrace_pvar_close(&self);
}
