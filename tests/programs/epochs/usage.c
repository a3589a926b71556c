/*
 * Uses CPU time, memory, I/O and threads, prints the kernel's own account of that as JSON, and then
 * ends as its argument says: exit, kill, or stay. Built with -DSERIAL it has no MPI.
 */
#ifndef SERIAL
#include <mpi.h>
#endif
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 3
#define MEMORY_BYTES (48 << 20)
#define BLOCK_BYTES (1 << 20)

static pthread_barrier_t all_started, all_done;
static char blocks[WORKERS][BLOCK_BYTES];
static long preemptions_in_mpi;

#ifndef SERIAL
static long preemptions(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nivcsw;
}
#endif

static double thread_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *work(void *block)
{
    int zero = open("/dev/zero", O_RDWR);

    pthread_barrier_wait(&all_started);
    for (int i = 0; i < 100; i++) {
        if (read(zero, block, BLOCK_BYTES) < 0 || write(zero, block, BLOCK_BYTES / 2) < 0)
            abort();
        usleep(100);
    }
    while (thread_seconds() < 0.08) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
    pthread_barrier_wait(&all_done);
    /* One is still there at the end. */
    while (block == blocks[0])
        pause();
    return NULL;
}

static long proc_number(const char *path, const char *key)
{
    char text[8192] = {0};
    int fd = open(path, O_RDONLY);

    if (read(fd, text, sizeof(text) - 1) < 0)
        abort();
    close(fd);
    return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static long nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000L + time.tv_usec * 1000L;
}

static void print_usage(long threads)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    printf("{\"user_ns\": %ld, \"system_ns\": %ld, \"peak_memory_bytes\": %ld, "
           "\"minor_faults\": %ld, \"major_faults\": %ld, \"voluntary_switches\": %ld, "
           "\"involuntary_switches\": %ld, \"read_bytes\": %ld, \"written_bytes\": %ld, "
           "\"peak_threads\": %ld, \"preemptions_in_mpi\": %ld}\n",
           nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime), usage.ru_maxrss * 1024,
           usage.ru_minflt, usage.ru_majflt, usage.ru_nvcsw, usage.ru_nivcsw,
           proc_number("/proc/self/io", "rchar:"), proc_number("/proc/self/io", "wchar:"), threads,
           preemptions_in_mpi);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    pthread_t workers[WORKERS];
    char *volatile memory;
    long threads;

#ifndef SERIAL
    preemptions_in_mpi -= preemptions();
    MPI_Init(NULL, NULL);
    preemptions_in_mpi += preemptions();
#endif
    pthread_barrier_init(&all_started, NULL, WORKERS + 1);
    pthread_barrier_init(&all_done, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, blocks[i]);
    threads = proc_number("/proc/self/status", "Threads:");
    pthread_barrier_wait(&all_started);
    pthread_barrier_wait(&all_done);
    for (int i = 1; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    memory = malloc(MEMORY_BYTES);
    explicit_bzero(memory, MEMORY_BYTES);
    free(memory);
#ifndef SERIAL
    preemptions_in_mpi -= preemptions();
    if (!strcmp(argv[argc - 1], "exit"))
        MPI_Finalize();
    preemptions_in_mpi += preemptions();
#endif
    print_usage(threads);
    if (!strcmp(argv[argc - 1], "kill"))
        raise(SIGKILL);
    while (!strcmp(argv[argc - 1], "stay"))
        pause();
    _exit(0);
}
