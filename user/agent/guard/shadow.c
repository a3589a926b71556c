#include "agent/guard/shadow.h"

/* A count that comes to this stays there. */
#define STUCK 0x80
#define STEPS (SHADOW_COUNTS / RESERVATION_STEP_BYTES)
#define EACH_BYTE 0x0101010101010101ULL

typedef u64 __attribute__((may_alias)) eight_counts;

/* The first counts are there again after the last, for a check that reads eight at once. */
static u8 *tables[2];
static bool is_writable[2][STEPS];

bool shadow__start(void)
{
    for (int i = 0; i < 2; i++) {
        tables[i] = kernel__reserve(SHADOW_COUNTS + PAGE_BYTES, PROT_READ);
        if (!tables[i] ||
            KERNEL(mprotect, (u64)tables[i] + SHADOW_COUNTS, PAGE_BYTES, PROT_READ | PROT_WRITE))
            return false;
    }
    return true;
}

bool shadow__prepare(bool for_stores, u64 start, u64 bytes)
{
    u64 first = start / SHADOW_GRANULE_BYTES / RESERVATION_STEP_BYTES;
    u64 last = (start + bytes - 1) / SHADOW_GRANULE_BYTES / RESERVATION_STEP_BYTES;

    for (u64 step = first; step <= last && step < first + STEPS; step++) {
        bool *is_done = &is_writable[for_stores][step % STEPS];

        if (!*is_done &&
            KERNEL(mprotect, (u64)tables[for_stores] + step % STEPS * RESERVATION_STEP_BYTES,
                   RESERVATION_STEP_BYTES, PROT_READ | PROT_WRITE))
            return false;
        *is_done = true;
    }
    return true;
}

const u8 *shadow__table(bool for_stores)
{
    return tables[for_stores];
}

void shadow__change(bool for_stores, u64 start, u64 bytes, int change)
{
    u64 first = start / SHADOW_GRANULE_BYTES;
    u64 left = (start + bytes - 1) / SHADOW_GRANULE_BYTES - first + 1;
    u8 *table = tables[for_stores];

    for (left = left < SHADOW_COUNTS ? left : SHADOW_COUNTS; left;) {
        u64 index = first % SHADOW_COUNTS, done = 1;
        eight_counts *word = (eight_counts *)(table + index);

        if (index % sizeof(*word) == 0 && left >= sizeof(*word) && !(*word & STUCK * EACH_BYTE)) {
            *word += change * EACH_BYTE;
            done = sizeof(*word);
        } else if (table[index] != STUCK) {
            table[index] += change;
        }
        if (index < sizeof(*word))
            *(eight_counts *)(table + SHADOW_COUNTS) = *(eight_counts *)table;
        first += done;
        left -= done;
    }
}
