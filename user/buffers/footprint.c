#include "buffers/footprint.h"

/* Beyond any address, and small enough that sums of a few cannot overflow. */
#define MAX_OFFSET (1LL << 57)
#define OUT_OF_RANGE (2 * MAX_OFFSET)
#define MAX_OVERLAP_STEPS (1 << 25)
/* Bounds the tracer's memory. Any footprint may have a few runs beyond it. */
#define MAX_RUNS_IN_ALL (1 << 20)
#define FEW_RUNS 2

static size_t runs_in_all;

static struct run *run_at(const struct footprint *footprint, guint index)
{
    return &g_array_index(footprint->runs, struct run, index);
}

static s64 end_of(const struct run *run)
{
    return run->start + (run->count - 1) * run->stride + run->length;
}

static void keep_runs(struct footprint *footprint, guint count)
{
    runs_in_all -= footprint->runs->len - count;
    g_array_set_size(footprint->runs, count);
}

struct footprint *footprint__new(void)
{
    struct footprint *footprint = g_new0(struct footprint, 1);

    footprint->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    return footprint;
}

void footprint__free(struct footprint *footprint)
{
    if (!footprint)
        return;
    keep_runs(footprint, 0);
    g_array_unref(footprint->runs);
    g_free(footprint);
}

void footprint__give_up(struct footprint *footprint)
{
    keep_runs(footprint, 0);
    g_array_unref(footprint->runs);
    footprint->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    footprint->unknown = true;
}

static bool in_range(s64 value)
{
    return value >= -MAX_OFFSET && value <= MAX_OFFSET;
}

s64 footprint__offset(s64 base, s64 count, s64 unit)
{
    s64 distance;

    if (!in_range(base) || __builtin_mul_overflow(count, unit, &distance) || !in_range(distance))
        return OUT_OF_RANGE;
    return in_range(base + distance) ? base + distance : OUT_OF_RANGE;
}

static void add_run(struct footprint *footprint, s64 start, s64 length, s64 stride, s64 count)
{
    s64 last = footprint__offset(start, count - 1, stride);
    guint used = footprint->runs->len;

    if (footprint->unknown)
        return;
    if (!in_range(footprint__offset(last, 1, length)) || used == FOOTPRINT_MAX_RUNS ||
        (used >= FEW_RUNS && runs_in_all >= MAX_RUNS_IN_ALL)) {
        footprint__give_up(footprint);
        return;
    }

    struct run run = {MIN(start, last), length, count > 1 ? ABS(stride) : 0, count, 0};
    struct run *previous = used ? run_at(footprint, used - 1) : NULL;

    if (run.stride <= length)
        run = (struct run){run.start, end_of(&run) - run.start, 0, 1, 0};
    if (previous && previous->count == 1 && run.count == 1 && end_of(previous) == run.start) {
        previous->length += run.length;
        return;
    }
    g_array_append_val(footprint->runs, run);
    runs_in_all++;
}

void footprint__add(struct footprint *footprint, s64 start, s64 length)
{
    if (length > 0)
        add_run(footprint, start, length, 0, 1);
}

/* Blocks repeated in two directions take one run for each step of the shorter. */
static void add_grid(struct footprint *footprint, s64 start, const struct run *run, s64 count,
                     s64 stride)
{
    s64 joined_count = footprint__offset(0, count, run->count);

    if (run->count > 1 && stride == footprint__offset(0, run->count, run->stride)) {
        add_run(footprint, start, run->length, run->stride, joined_count);
    } else if (run->count <= count) {
        for (s64 i = 0; i < run->count && !footprint->unknown; i++)
            add_run(footprint, footprint__offset(start, i, run->stride), run->length, stride,
                    count);
    } else {
        for (s64 i = 0; i < count && !footprint->unknown; i++)
            add_run(footprint, footprint__offset(start, i, stride), run->length, run->stride,
                    run->count);
    }
}

void footprint__add_copies(struct footprint *footprint, const struct footprint *element, s64 base,
                           s64 count, s64 stride)
{
    if (count && (count < 0 || element->unknown))
        footprint__give_up(footprint);
    for (guint i = 0; count > 0 && i < element->runs->len && !footprint->unknown; i++) {
        const struct run *run = run_at(element, i);

        if (MIN(count, run->count) > FOOTPRINT_MAX_RUNS &&
            stride != footprint__offset(0, run->count, run->stride))
            footprint__give_up(footprint);
        add_grid(footprint, footprint__offset(base, 1, run->start), run, count, stride);
    }
}

static gint by_start(gconstpointer left_data, gconstpointer right_data)
{
    const struct run *left = left_data, *right = right_data;

    return (left->start > right->start) - (left->start < right->start);
}

static void join_neighbours(struct footprint *footprint)
{
    guint kept = 0;

    for (guint i = 0; i < footprint->runs->len; i++) {
        struct run *run = run_at(footprint, i), *last = kept ? run_at(footprint, kept - 1) : NULL;

        if (last && last->count == 1 && run->count == 1 && run->start <= end_of(last))
            last->length = MAX(last->length, end_of(run) - last->start);
        else
            *run_at(footprint, kept++) = *run;
    }
    keep_runs(footprint, kept);
}

void footprint__seal(struct footprint *footprint)
{
    u64 bits = sizeof(u64);

    g_array_sort(footprint->runs, by_start);
    join_neighbours(footprint);
    footprint->low = footprint->high = footprint->runs->len ? run_at(footprint, 0)->start : 0;
    footprint->bytes = 0;
    for (guint i = 0; i < footprint->runs->len; i++) {
        struct run *run = run_at(footprint, i);

        run->reach = footprint->high = MAX(footprint->high, end_of(run));
        footprint->bytes += run->length * run->count;
        bits |= run->start | run->length | run->stride;
        if (footprint->bytes > MAX_OFFSET) {
            footprint__give_up(footprint);
            footprint->bytes = footprint->low = footprint->high = 0;
        }
    }
    footprint->granule = bits & -bits;
}

/* The first block that ends above the address; count if there is none. */
static s64 first_block_above(const struct run *run, s64 address)
{
    s64 beyond = address - (run->start + run->length);

    if (beyond < 0)
        return 0;
    return run->count == 1 ? 1 : MIN(beyond / run->stride + 1, run->count);
}

static bool find_in_run(const struct run *run, struct block range, struct block *found)
{
    s64 index = first_block_above(run, range.start);

    *found = (struct block){run->start + index * run->stride, run->length};
    return index < run->count && found->start < range.start + range.length;
}

static bool runs_overlap(const struct run *left, const struct run *right, s64 *steps_left)
{
    const struct run *few = left->stride > right->stride || left->count == 1 ? left : right;
    const struct run *many;
    struct block found;

    few = right->count == 1 ? right : few;
    many = few == left ? right : left;

    s64 first = first_block_above(few, many->start), end = end_of(many);
    /* At equal strides, every block but the first lies to the other run as the second does. */
    s64 last = few->stride == many->stride ? MIN(first + 2, few->count) : few->count;

    for (s64 i = first; i < last && --*steps_left > 0; i++) {
        struct block block = {few->start + i * few->stride, few->length};

        if (block.start >= end)
            break;
        if (find_in_run(many, block, &found))
            return true;
    }
    return false;
}

/* How many runs start below the address. */
static guint runs_below(const struct footprint *footprint, s64 address)
{
    guint low = 0, high = footprint->runs->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (run_at(footprint, middle)->start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

enum overlap footprint__overlap(const struct footprint *left, const struct footprint *right)
{
    s64 steps_left = MAX_OVERLAP_STEPS;

    for (guint i = 0; i < left->runs->len; i++) {
        const struct run *run = run_at(left, i);

        for (guint j = runs_below(right, end_of(run));
             j-- > 0 && run_at(right, j)->reach > run->start;) {
            if (runs_overlap(run, run_at(right, j), &steps_left))
                return OVERLAP_FOUND;
            if (--steps_left <= 0)
                return OVERLAP_UNDECIDED;
        }
    }
    return OVERLAP_NONE;
}

bool footprint__find(const struct footprint *footprint, struct block range, struct block *found)
{
    if (!in_range(footprint__offset(range.start, 1, range.length)))
        return false;
    for (guint i = runs_below(footprint, range.start + range.length);
         i-- > 0 && run_at(footprint, i)->reach > range.start;) {
        if (find_in_run(run_at(footprint, i), range, found))
            return true;
    }
    return false;
}

s64 footprint__address(const struct footprint *footprint, u64 offset, struct block *block)
{
    const struct run *run = run_at(footprint, 0);

    for (; offset >= (u64)(run->length * run->count); run++)
        offset -= run->length * run->count;
    *block = (struct block){run->start + (s64)offset / run->length * run->stride, run->length};
    return block->start + (s64)offset % run->length;
}
