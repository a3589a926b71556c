/* The time in which any thread was in MPI. Each counts itself in with 1, and out with -1. */
#pragma once

#include <pthread.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long inside, inside_ns;

static void count_in(long change)
{
    struct timespec now;

    pthread_mutex_lock(&lock);
    clock_gettime(CLOCK_MONOTONIC, &now);
    inside += change;
    if (inside == (change > 0))
        inside_ns -= change * (now.tv_sec * 1000000000L + now.tv_nsec);
    pthread_mutex_unlock(&lock);
}
