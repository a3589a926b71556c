#include "agent/guard/chunks.h"

#include <string.h>

#include "agent/guard/mappings.h"
#include "agent/guard/routines.h"

#define MAX_CHUNKS 2048
#define MISSES_WORTH_ASKING 128 /* their faults cost about as much as a question */
#define INDEX_SLOTS (2 * MAX_CHUNKS)

static struct chunk *chunks;
static u32 count;
static u8 misses[INDEX_SLOTS];
static u16 by_address[INDEX_SLOTS]; /* an index plus 1 */

bool chunks__start(void)
{
    chunks = kernel__reserve(MAX_CHUNKS * sizeof(*chunks) + RESERVATION_STEP_BYTES, PROT_NONE);
    routine_targets =
        kernel__reserve(TARGET_SLOTS * sizeof(*routine_targets), PROT_READ | PROT_WRITE);
    return chunks && routine_targets;
}

static void forget_targets(void)
{
    for (u32 i = 0; i < TARGET_SLOTS; i++) {
        if (routine_targets[i])
            __atomic_store_n(&routine_targets[i], NULL, __ATOMIC_RELAXED);
    }
}

static u16 *slot_for(u64 address)
{
    u32 slot = address * 0x9e3779b97f4a7c15ULL >> 40;

    while (by_address[slot % INDEX_SLOTS] &&
           chunks[by_address[slot % INDEX_SLOTS] - 1].address != address)
        slot++;
    return &by_address[slot % INDEX_SLOTS];
}

static struct chunk *add(u64 address)
{
    static u64 usable_bytes;

    if (count == MAX_CHUNKS) {
        forget_targets();
        memset(by_address, 0, sizeof(by_address));
        count = 0;
    }
    if (!kernel__extend(chunks, &usable_bytes, (count + 1) * sizeof(*chunks),
                        PROT_READ | PROT_WRITE)) {
        common__end(LIMIT_NO_MEMORY);
        return NULL;
    }
    chunks[count].address = address;
    chunks[count].bytes = 0;
    *slot_for(address) = count + 1;
    return &chunks[count++];
}

static bool find_code(u64 address, struct known_mapping *mapping)
{
    return mappings__find(address, mapping) && (mapping->protection & PROT_EXEC) &&
           (mapping->protection & PROT_READ);
}

static bool decode(struct chunk *chunk)
{
    u64 end = chunk->address + CODE_CHUNK_BYTES;
    struct known_mapping mapping, next;
    u32 bytes = CODE_CHUNK_BYTES;

    chunk->bytes = 0;
    if (!find_code(chunk->address, &mapping))
        return false;
    if (mapping.end > end || find_code(end, &next))
        bytes = CHUNK_READ_BYTES;
    if (!kernel__can_read(chunk->address, bytes))
        return false;
    memcpy(chunk->code, (const void *)chunk->address, bytes);
    memcpy(guard.area->code, chunk->code, bytes);
    if (!common__ask(GUARD_ASK_INSTRUCTIONS, chunk->address, bytes))
        return false;
    memcpy(chunk->instructions, guard.area->instructions, sizeof(chunk->instructions));
    memset(chunk->copies, 0, sizeof(chunk->copies));
    chunk->may_change = mapping.is_shared || (mapping.protection & PROT_WRITE);
    chunk->bytes = bytes;
    return true;
}

struct chunk *chunks__find(u64 address, bool may_ask)
{
    u64 start = address - address % CODE_CHUNK_BYTES;
    u16 known = *slot_for(start);
    struct chunk *chunk = known ? &chunks[known - 1] : NULL;

    if (known && chunk->bytes && !memcmp(chunk->code, (const void *)start, chunk->bytes))
        return chunk;
    if (!may_ask && ++misses[start / CODE_CHUNK_BYTES % INDEX_SLOTS] % MISSES_WORTH_ASKING)
        return NULL;
    /* A debugger or a probe has written to it. */
    if (known && chunk->bytes && !chunk->may_change)
        forget_targets();
    chunk = known ? chunk : add(start);
    return chunk && decode(chunk) ? chunk : NULL;
}

void chunks__forget(u64 start, u64 end)
{
    bool has_forgotten = false;

    for (struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        if (chunk->bytes && chunk->address < end && start < chunk->address + chunk->bytes) {
            chunk->bytes = 0;
            has_forgotten = true;
        }
    }
    if (has_forgotten)
        forget_targets();
}
