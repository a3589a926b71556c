#include "agent/checker/frees.h"

#include "agent/checker/running.h"
#include "agent/recorder/checks.h"
#include "agent/recorder/rebinding.h"
#include "agent/recorder/symbols.h"
#include "buffers/checker.h"

/* A glibc heap block follows a word that holds its chunk's size and three flags. */
#define CHUNK_FLAGS 7ULL
#define CHUNK_IS_MAPPED 2
#define MAX_RELEASERS 24

struct release {
    u64 start, bytes;
    const u64 *frame; /* the wrapper's: the caller's frame pointer, and the return address */
};

/* The allocator is the first file in the loader's order that has a free. */
struct allocator {
    u64 releasers[MAX_RELEASERS];
    u32 releaser_count;
    size_t (*usable_size)(const void *block);
    bool is_glibcs, has_free, is_in_program;
};

static struct allocator allocator;

/* Where glibc would name a bad pointer and abort, its malloc_usable_size may crash. */
static u64 bytes_of(const void *block)
{
    if (!allocator.is_glibcs)
        return allocator.usable_size ? allocator.usable_size(block) : 1;

    u64 header = ((const u64 *)block)[-1];

    if (header <= 2 * sizeof(header) + CHUNK_FLAGS)
        return 1;
    return (header & ~CHUNK_FLAGS) - (header & CHUNK_IS_MAPPED ? 2 : 1) * sizeof(header);
}

static void note_release(void *data)
{
    const struct release *release = data;
    struct access_note *note = running__note(NOTE_FREE, release->frame[1] - 1,
                                             (u64)(release->frame + 2), release->frame[0]);

    note->address = release->start;
    note->bytes = release->bytes;
    checker__take_note(running_checker, &note->note);
}

static __attribute__((noinline)) void check(const void *block, const u64 *frame)
{
    const struct rank_segment *segment = checks__segment();
    const struct buffer_filter *filter = segment ? &segment->process.buffers : NULL;

    if (!block || !filter || !filter->any_pending || running__is_in_mpi())
        return;

    struct release release = {(u64)block, bytes_of(block), frame};

    for (u32 i = 0; i < FILTER_SPANS && i < filter->span_count; i++) {
        if (release.start < filter->spans[i].end &&
            filter->spans[i].start < release.start + release.bytes) {
            running__enter_to(note_release, &release);
            return;
        }
    }
}

/* Each takes the block first, and at most two more words. */
typedef u64 releaser(void *block, u64 second, u64 third);

#define WRAPPER(index)                                                                             \
    static u64 wrap_##index(void *block, u64 second, u64 third)                                    \
    {                                                                                              \
        check(block, __builtin_frame_address(0));                                                  \
        return ((releaser *)allocator.releasers[index])(block, second, third);                     \
    }
#define WRAPPER_NAME(index) wrap_##index,
/* clang-format off */
#define EACH_RELEASER(DO) \
    DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) \
    DO(12) DO(13) DO(14) DO(15) DO(16) DO(17) DO(18) DO(19) DO(20) DO(21) DO(22) DO(23)
/* clang-format on */

EACH_RELEASER(WRAPPER)

static u64 wrapper_of(u64 address)
{
    static releaser *const wrappers[MAX_RELEASERS] = {EACH_RELEASER(WRAPPER_NAME)};

    for (u32 i = 0; i < allocator.releaser_count; i++) {
        if (allocator.releasers[i] == address)
            return (u64)wrappers[i];
    }
    return 0;
}

/* An allocator that has C++'s delete and delete[] does not pass them on to its free. */
static bool releases(const char *name)
{
    return !strcmp(name, "free") || !strcmp(name, "realloc") || !strcmp(name, "free_sized") ||
           !strcmp(name, "free_aligned_sized") || !strncmp(name, "_ZdlPv", strlen("_ZdlPv")) ||
           !strncmp(name, "_ZdaPv", strlen("_ZdaPv"));
}

static int find_allocator(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED,
                          void *unused G_GNUC_UNUSED)
{
    struct dynamic_tables tables = symbols__of(object);

    allocator = (struct allocator){.is_glibcs = strstr(object->dlpi_name, "/libc.so.6") != NULL,
                                   .is_in_program = !*object->dlpi_name};
    for (u32 i = 0, count = tables.symbols ? symbols__count(&tables) : 0; i < count; i++) {
        const Elf64_Sym *symbol = &tables.symbols[i];
        const char *name = tables.names + symbol->st_name;
        u64 address = object->dlpi_addr + symbol->st_value;

        if (!symbol->st_shndx || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        allocator.has_free |= !strcmp(name, "free");
        if (!strcmp(name, "malloc_usable_size"))
            allocator.usable_size = (size_t(*)(const void *))address;
        else if (releases(name) && !wrapper_of(address) && allocator.releaser_count < MAX_RELEASERS)
            allocator.releasers[allocator.releaser_count++] = address;
    }
    return allocator.has_free;
}

bool frees__watch(void)
{
    if (!allocator.has_free && dl_iterate_phdr(find_allocator, NULL)) {
        struct rebinding rebinding = {.lowest = ~0ULL, .replacement = wrapper_of};

        for (u32 i = 0; i < allocator.releaser_count; i++) {
            rebinding.lowest = MIN(rebinding.lowest, allocator.releasers[i]);
            rebinding.highest = MAX(rebinding.highest, allocator.releasers[i]);
        }
        rebinding__apply(&rebinding);
    }
    /* A program calls its own functions directly. */
    return allocator.has_free && allocator.usable_size && !allocator.is_in_program;
}
