/* One call among millions is long. Prints the least and the most that it can have lasted, in ns. */
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "agent/tally.h"

#define CALLS 2000000
#define LONG_CALL 1900000
#define CALLS_BEFORE 1000 /* among so many, the agent has read its clock */
#define DELAY_NS 100000000

static char *page;

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): both are plain system calls */
static void on_fault(int number)
{
    (void)number;
    nanosleep(&(struct timespec){0, DELAY_NS}, NULL);
    mprotect(page, 1, PROT_READ);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

int main(void)
{
    long before_ns = 0;
    char back[8];

    start_tallies(1, MPI_THREAD_SINGLE);
    page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, on_fault);
    for (int i = 0; i < CALLS; i++) {
        if (i == LONG_CALL - CALLS_BEFORE)
            before_ns = now_ns();
        if (i == LONG_CALL)
            mprotect(page, 1, PROT_NONE);
        TALLY(8, 8,
              MPI_Sendrecv(page, 8, MPI_CHAR, 0, 0, back, 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE));
        tally_message(0, 8);
        if (i == LONG_CALL)
            printf("%d %ld\n", DELAY_NS, now_ns() - before_ns);
    }
    return finish_tallies();
}
