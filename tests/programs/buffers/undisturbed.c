/*
 * A correct program that does what closed pages could break, right beside pending buffers, and
 * checks the outcome. With the argument "faulty", it ends by a fault of its own there.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "buffers/cases.h"

#define LARGE 50000
#define MOST_DATA_KIB (256 * 1024)

/* One page, but for the send. */
static _Alignas(4096) struct {
    char before[1000];
    double pending[4];
    char after[1000];
    pthread_mutex_t mutex;
    long counter;
    int status;
    struct iovec part;
    struct timespec left;
    struct pollfd polled;
    double sent[LARGE];
} near = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static sigjmp_buf way_back;
static char alternate[1 << 16];
static volatile int faults, ticks, cleaned;
static char *volatile forbidden;

CASE(system_calls)
{
    FILE *file = tmpfile();
    int ends[2], number = 0;

    REQUIRE(!pipe(ends));
    strcpy(near.before, "neighbour");
    near.part = (struct iovec){near.after, 10};
    REQUIRE(write(ends[1], near.before, 10) == 10 && readv(ends[0], &near.part, 1) == 10);
    REQUIRE(!strcmp(near.after, "neighbour") && getcwd(near.after, sizeof(near.after)));
    REQUIRE(read(ends[1], near.after, 1) == -1 && errno == EBADF);
    REQUIRE(file && !setvbuf(file, near.before, _IOFBF, sizeof(near.before)));
    for (int i = 0; i < 1000; i++)
        fprintf(file, "%d\n", i);
    rewind(file);
    for (int i = 0; i < 1000; i++)
        REQUIRE(fscanf(file, "%d", &number) == 1 && number == i); /* NOLINT(cert-err34-c) */
    REQUIRE(!fclose(file) && !close(ends[0]) && !close(ends[1]));
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    char here;
    stack_t stack;

    (void)context;
    REQUIRE(number == SIGSEGV && info->si_addr == forbidden && info->si_code == SEGV_ACCERR);
    REQUIRE(&here > alternate && &here < alternate + sizeof(alternate));
    REQUIRE(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_ONSTACK);
    near.counter++;
    if (++faults == 1)
        siglongjmp(way_back, 1);
    REQUIRE(!mprotect(forbidden, 1, PROT_READ | PROT_WRITE));
}

CASE(own_fault_handler)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, old,
                     now;
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof(alternate)}, old_stack;

    faults = 0;
    forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(!sigaltstack(&stack, &old_stack) && !sigaction(SIGSEGV, &action, &old));
    REQUIRE(!sigaction(SIGSEGV, NULL, &now) && now.sa_sigaction == on_fault);
    sigsetjmp(way_back, 1);
    *(volatile long *)&near.counter = 7;
    *(volatile char *)forbidden = 5;
    REQUIRE(faults == 2 && *forbidden == 5 && *(volatile long *)&near.counter == 8);
    REQUIRE(!sigaction(SIGSEGV, &old, NULL) && !sigaltstack(&old_stack, NULL));
}

CASE(blocked_signals)
{
    sigset_t all, old, now;

    sigfillset(&all);
    REQUIRE(!sigprocmask(SIG_BLOCK, &all, &old));
    STORE(near.after[0]);
    REQUIRE(getcwd(near.after, sizeof(near.after)) && !sigprocmask(SIG_SETMASK, &old, &now));
    REQUIRE(sigismember(&now, SIGSEGV) && sigismember(&now, SIGSYS) && !sigismember(&old, SIGSYS));
}

/* Its caller is the signal's frame, and then the program's own code, wherever the signal came. */
static void on_tick(int number)
{
    void *frames[4];

    (void)number;
    REQUIRE(backtrace(frames, 4) == 4);
    near.before[ticks++ % 1000]++;
}

static __attribute__((noinline)) unsigned long stir(volatile char *bytes, unsigned long state)
{
    bytes[state % 1000] = (char)(bytes[state / 7 % 1000] + state);
    return state * 6364136223846793005UL + (unsigned char)bytes[state / 11 % 1000] +
           (state >> 40 > 99);
}

CASE(frequent_signals)
{
    struct sigaction action = {.sa_handler = on_tick};
    static char far[1000];
    unsigned long state = 1, expected = 1;
    void *frame;
    long rounds = 0;
    int ends[2];

    backtrace(&frame, 1);
    ticks = 0;
    memset(near.after, 0, sizeof(near.after));
    memset(far, 0, sizeof(far));
    REQUIRE(!pipe(ends) && !sigaction(SIGALRM, &action, NULL));
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL));
    for (; ticks < 100; rounds++)
        state = stir(near.after, state);
    REQUIRE(read(ends[0], near.before, 1) == -1 && errno == EINTR);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
    while (rounds--)
        expected = stir(far, expected);
    REQUIRE(state == expected && !close(ends[0]) && !close(ends[1]));
}

/* Each writes its result only when the wait is over. */
CASE(interrupted_waits)
{
    int ends[2];

    REQUIRE(!pipe(ends) && !sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL));
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL));
    near.polled = (struct pollfd){ends[0], POLLIN, POLLERR};
    REQUIRE(sleep(1000) > 900);
    REQUIRE(nanosleep(&(struct timespec){1000, 0}, &near.left) == -1 && errno == EINTR);
    REQUIRE(near.left.tv_sec > 900);
    REQUIRE(poll(&near.polled, 1, -1) == -1 && errno == EINTR && !near.polled.revents);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
    REQUIRE(!close(ends[1]) && poll(&near.polled, 1, -1) == 1 && near.polled.revents == POLLHUP);
    REQUIRE(!close(ends[0]));
}

/* Private memory that is writable, which strict overcommit charges for even if it is unused. */
CASE(commit_charge)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";

    while (fgets(line, sizeof(line), status) && strncmp(line, "VmData:", 7) != 0)
        continue;
    REQUIRE(!fclose(status) && strtol(line + 7, NULL, 10) > 0);
    REQUIRE(strtol(line + 7, NULL, 10) < MOST_DATA_KIB);
}

static void *count(void *unused)
{
    for (int i = 0; i < 5000; i++) {
        pthread_mutex_lock(&near.mutex);
        near.counter++;
        pthread_mutex_unlock(&near.mutex);
    }
    return unused;
}

static void clean_up(void *unused)
{
    (void)unused;
    cleaned = 1;
}

static void *wait_for_ever(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    pause();
    pthread_cleanup_pop(0);
    return unused;
}

CASE(threads)
{
    pthread_t all[3];
    void *result = NULL;

    near.counter = cleaned = 0;
    for (int i = 0; i < 3; i++)
        REQUIRE(!pthread_create(&all[i], NULL, i ? count : wait_for_ever, NULL));
    REQUIRE(!pthread_join(all[1], NULL) && !pthread_join(all[2], NULL) && near.counter == 10000);
    REQUIRE(!pthread_cancel(all[0]) && !pthread_join(all[0], &result));
    REQUIRE(result == PTHREAD_CANCELED && cleaned);
}

static void await(pid_t child, int code)
{
    REQUIRE(waitpid(child, &near.status, 0) == child && near.status == code << 8);
}

CASE(children)
{
    pid_t child = fork();

    if (!child)
        _exit(getcwd(near.before, sizeof(near.before)) ? 3 + (int)(0 * near.pending[0]) : 1);
    await(child, 3);
    strcpy(near.after, "/bin/false");
    child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (!child) {
        execl(near.after, near.after, NULL);
        _exit(9);
    }
    await(child, 1);
    REQUIRE(!posix_spawn(&child, near.after, NULL, NULL, (char *[]){near.after, NULL}, environ));
    await(child, 1);
}

/* The peer takes the message straight from these pages, while this rank is outside MPI. */
CASE(single_copy)
{
    MPI_Request request;

    for (int i = 0; i < LARGE; i++)
        near.sent[i] = i;
    if (rank == 0) {
        MPI_Isend(near.sent, LARGE, MPI_DOUBLE, peer, 0, WORLD, &request);
        for (int i = 0; i < 200 && unlink("taken"); i++)
            usleep(1000);
        WAIT(request);
    } else {
        drain();
        for (int i = 0; i < LARGE; i++)
            REQUIRE(spare[i] == i);
        REQUIRE(!close(creat("taken", 0600)));
    }
}

/* A receive is pending on this stack too, which all the cases then run on. */
CASE(beside_receives)
{
    double local[4];
    MPI_Request requests[2];

    MPI_Irecv(near.pending, 4, MPI_DOUBLE, peer, 1, WORLD, &requests[0]);
    MPI_Irecv(local, 4, MPI_DOUBLE, peer, 1, WORLD, &requests[1]);
    if (faulty)
        *(volatile char *)forbidden = *(volatile char *)near.after;
    system_calls();
    own_fault_handler();
    blocked_signals();
    frequent_signals();
    interrupted_waits();
    commit_charge();
    threads();
    children();
    single_copy();
    for (int i = 0; i < 2; i++)
        MPI_Send((double[]){1, 2, 3, 4}, 4, MPI_DOUBLE, peer, 1, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    REQUIRE(near.pending[3] == 4 && local[3] == 4);
    puts("undisturbed");
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, (void (*const[])(void)){beside_receives, NULL});
}
