/* Lets a test and its program take turns, through files in the working folder. */
#pragma once

#include <stdio.h>
#include <unistd.h>

static inline void announce_ready(int rank)
{
    char name[32];
    FILE *file;

    snprintf(name, sizeof(name), "ready.%d", rank);
    file = fopen(name, "w");
    fprintf(file, "%d", getpid());
    fclose(file);
}

static inline void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(2000);
}
