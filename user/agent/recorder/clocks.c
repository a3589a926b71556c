#include "agent/recorder/clocks.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "agent/elf_file.h"
#include "agent/recorder/memory.h"
#include "agent/recorder/symbols.h"

#ifdef __x86_64__
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

#define SECOND_NS 1000000000ULL
#define LEAST_CALIBRATION_NS 1000000
#define READINGS 32
#define ROUNDS 4

struct clocks clocks;

static typeof(clock_gettime) *vdso_clock;
static struct reading {
    u64 cycles, ns;
} first;

static struct timespec read_clock(clockid_t clock)
{
    struct timespec now;

    if (!vdso_clock || vdso_clock(clock, &now))
        syscall(SYS_clock_gettime, clock, &now);
    return now;
}

u64 clocks__now_ns(void)
{
    struct timespec now = read_clock(CLOCK_MONOTONIC);

    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* The closest of a few, since the thread can be interrupted between the two. */
static struct reading read_both(void)
{
    struct reading best = {0};
    u64 least = ~0ULL;

    for (int round = 0; round < ROUNDS; round++) {
        u64 before = arch__cycles(), ns = clocks__now_ns(), span = arch__cycles() - before;

        if (span < least)
            best = (struct reading){before + span / 2, ns};
        least = span < least ? span : least;
    }
    return best;
}

void clocks__calibrate(u64 now_ns)
{
    static u64 next_span_ns = LEAST_CALIBRATION_NS;
    struct reading span;

    if (!first.ns || now_ns < first.ns + next_span_ns)
        return;
    span = read_both();
    span = (struct reading){span.cycles - first.cycles, span.ns - first.ns};
    next_span_ns = 2 * span.ns;
    while (span.ns >> 31)
        span = (struct reading){span.cycles / 2, span.ns / 2};
    clocks.cycle_ns = span.cycles ? (span.ns << 32) / span.cycles : 0;
}

static u32 cost_of_reading(u64 (*read)(void))
{
    u64 least = ~0ULL;

    for (int round = 0; round < ROUNDS; round++) {
        u64 began = read(), ended = began;

        for (int i = 0; i < READINGS; i++)
            ended = read();
        least = ended - began < least ? ended - began : least;
    }
    return least / READINGS;
}

/* The start of the page from which the vDSO reads the time, or 0. */
static u64 find_time_page(void)
{
    char text[1024], line[128];
    int fd = elf_file__open("/proc/self/maps");
    u64 page = 0;
    size_t length = 0;

    for (long got; !page && (got = syscall(SYS_read, fd, text, sizeof(text))) > 0;) {
        for (long i = 0; i < got && !page; i++) {
            if (text[i] != '\n' && length + 1 < sizeof(line))
                line[length++] = text[i];
            if (text[i] != '\n')
                continue;
            line[length] = '\0';
            length = 0;
            if (strstr(line, " [vvar]") && !strchr(line, '/'))
                page = strtoull(line, NULL, 16);
        }
    }
    syscall(SYS_close, fd);
    return page;
}

/* The kernel promises no layout of that page, so this looks for what the vDSO answers. */
static const volatile u64 *find_tick(void)
{
    const volatile u64 *words = (const volatile u64 *)find_time_page();
    const u64 count = (1 << SMALLEST_PAGE_SHIFT) / sizeof(u64);

    for (int round = 0; round < ROUNDS && words && memory__check((u64)words, count * sizeof(u64));
         round++) {
        struct timespec coarse = read_clock(CLOCK_MONOTONIC_COARSE);

        for (u64 i = 1; i < count; i++) {
            if (words[i - 1] == (u64)coarse.tv_sec && words[i] == (u64)coarse.tv_nsec)
                return &words[i - 1];
        }
    }
    return NULL;
}

void clocks__start(bool has_cycle_counter)
{
    struct timespec resolution;

    vdso_clock = symbols__find_in_vdso(VDSO_CLOCK);
    clocks.reading_ns = cost_of_reading(clocks__now_ns);
    if (!has_cycle_counter || !vdso_clock ||
        syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &resolution))
        return;
    clocks.tick = find_tick();
    clocks.tick_ns = resolution.tv_nsec;
    clocks.reading_cycles = cost_of_reading(arch__cycles);
    first = read_both();
}
