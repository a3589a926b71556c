#include "agent/guard/mappings.h"

#include <fcntl.h>
#include <string.h>

#define MAX_MAPPINGS (1 << 17)
#define LINE_BYTES 128 /* which take in the start of the path */

static struct known_mapping *mappings;
static u32 count;

bool mappings__start(void)
{
    mappings = kernel__reserve(MAX_MAPPINGS * sizeof(*mappings), PROT_NONE);
    return mappings != NULL;
}

static u64 take_address(const char **text)
{
    u64 number = 0;

    for (; **text != '-' && **text > ' '; ++*text)
        number = number * 16 + (**text <= '9' ? **text - '0' : **text - 'a' + 10);
    ++*text;
    return number;
}

static bool starts_with(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return !*start;
}

static void add(const char *line)
{
    static u64 usable_bytes;
    struct known_mapping *mapping = &mappings[count];

    if (count == MAX_MAPPINGS ||
        !kernel__extend(mappings, &usable_bytes, (count + 1) * sizeof(*mappings),
                        PROT_READ | PROT_WRITE))
        return;
    *mapping = (struct known_mapping){.start = take_address(&line)};
    mapping->end = take_address(&line);
    mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                          (line[2] == 'x' ? PROT_EXEC : 0);
    mapping->is_shared = line[3] == 's';
    while (*line && *line != '/')
        line++;
    mapping->is_device = starts_with(line, "/dev/") && !starts_with(line, "/dev/shm/") &&
                         !starts_with(line, "/dev/zero");
    /* Another thread's mmap can make the list repeat itself. */
    count += !count || mapping->start >= mapping[-1].end;
}

static void read_all(void)
{
    long fd = KERNEL(open, (u64) "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), bytes;
    char text[PAGE_BYTES] = "", line[LINE_BYTES] = "";
    u32 length = 0;

    count = 0;
    while ((bytes = KERNEL(read, fd, (u64)text, sizeof(text))) > 0) {
        for (long i = 0; i < bytes; i++) {
            if (text[i] == '\n') {
                line[length] = '\0';
                add(line);
                length = 0;
            } else if (length + 1 < sizeof(line)) {
                line[length++] = text[i];
            }
        }
    }
    KERNEL(close, fd);
}

static u32 first_ending_above(u64 address)
{
    u32 low = 0, high = count;

    while (low < high) {
        u32 middle = (low + high) / 2;

        if (mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool look_up(u64 address, struct known_mapping *found)
{
    u32 index = first_ending_above(address);

    if (index == count)
        return false;
    *found = mappings[index];
    return found->start <= address && !found->is_stale;
}

bool mappings__find(u64 address, struct known_mapping *found)
{
    if (look_up(address, found))
        return true;
    read_all();
    return look_up(address, found);
}

void mappings__forget(u64 start, u64 end)
{
    for (u32 i = first_ending_above(start); i < count && mappings[i].start < end; i++)
        mappings[i].is_stale = true;
}
