#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "buffers/contents.h"

#define UNIVERSE 4096

/* Nests strided copies at random, and marks the same bytes one by one. */
static struct footprint *random_footprint(GRand *random, bool *bytes)
{
    struct footprint *shape = footprint__new();
    s64 start = UNIVERSE / 2 + g_rand_int_range(random, -60, 60);
    s64 length = g_rand_int_range(random, 1, 6);

    memset(bytes, false, UNIVERSE);
    memset(bytes + start, true, length);
    footprint__add(shape, start, length);
    for (int levels = g_rand_int_range(random, 0, 4); levels > 0; levels--) {
        g_autoptr(footprint_t) element = shape;
        s64 count = g_rand_int_range(random, 1, 7), stride = 6 * g_rand_int_range(random, -8, 9);
        bool before[UNIVERSE];

        stride += g_rand_int_range(random, 0, 4) == 0;
        shape = footprint__new();
        footprint__add_copies(shape, element, 0, count, stride);
        memcpy(before, bytes, UNIVERSE);
        for (s64 at = 0; at < UNIVERSE; at++) {
            for (s64 i = 0; before[at] && i < count; i++)
                bytes[at + i * stride] = true;
        }
    }
    footprint__seal(shape);
    return shape;
}

static void overlap_agrees_with_a_byte_by_byte_check(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned overlapping = 0, rounds = 2500;

    (void)state;
    for (unsigned round = 0; round < rounds; round++) {
        bool left_bytes[UNIVERSE], right_bytes[UNIVERSE], shared = false;
        g_autoptr(footprint_t) left = random_footprint(random, left_bytes);
        g_autoptr(footprint_t) right = random_footprint(random, right_bytes);
        struct block block;

        for (s64 at = 0; at < UNIVERSE; at++)
            shared |= left_bytes[at] && right_bytes[at];
        for (s64 at = left->low - 1; at <= left->high; at++)
            assert_int_equal(footprint__find(left, (struct block){at, 1}, &block), left_bytes[at]);
        for (u64 offset = 0; offset < left->bytes; offset++)
            assert_true(left_bytes[footprint__address(left, offset, &block)]);
        assert_int_equal(footprint__overlap(left, right), shared ? OVERLAP_FOUND : OVERLAP_NONE);
        overlapping += shared;
    }
    assert_in_range(overlapping, rounds / 10, rounds - rounds / 10);
}

static struct footprint *strided(s64 start, s64 length, s64 count, s64 stride)
{
    g_autoptr(footprint_t) element = footprint__new();
    struct footprint *shape = footprint__new();

    footprint__add(element, 0, length);
    footprint__add_copies(shape, element, start, count, stride);
    footprint__seal(shape);
    return shape;
}

static void huge_interleaved_columns_take_one_run_each(void **state)
{
    g_autoptr(footprint_t) even = strided(0, 8, 1LL << 40, 16);
    g_autoptr(footprint_t) odd = strided(8, 8, 1LL << 40, 16);
    g_autoptr(footprint_t) sparse = strided(8, 8, 1LL << 39, 32);

    (void)state;
    assert_int_equal(even->runs->len, 1);
    assert_int_equal(even->bytes, 8ULL << 40);
    assert_int_equal(footprint__overlap(even, odd), OVERLAP_NONE);
    assert_int_equal(footprint__overlap(even, sparse), OVERLAP_UNDECIDED);
}

static void absurd_arguments_give_an_unknown_footprint(void **state)
{
    const s64 cases[][3] = {{0, INT64_MAX, 16}, {0, 3, INT64_MIN}, {INT64_MAX, 1, 0}, {0, -1, 8}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(footprint_t) shape = strided(cases[i][0], 8, cases[i][1], cases[i][2]);

        assert_true(shape->unknown);
        assert_int_equal(shape->bytes, 0);
    }
}

static u64 change_found(const struct footprint *shape, u8 *byte, u64 copy_limit, u64 suspect)
{
    struct contents *contents = contents__new(getpid(), shape, copy_limit, suspect);
    enum comparison result;
    u64 offset;

    assert_non_null(contents);
    ++*byte;
    result = contents__compare(contents, getpid(), shape, &offset);
    contents__free(contents);
    assert_int_not_equal(result, CONTENTS_UNREADABLE);
    return result == CONTENTS_CHANGED ? offset : NO_OFFSET;
}

static void a_change_is_located_by_copy_or_in_two_steps_by_digest(void **state)
{
    static u8 memory[1 << 20];
    g_autoptr(footprint_t) shape = strided((s64)(uintptr_t)memory, 3, 100000, 10);

    (void)state;
    assert_int_equal(change_found(shape, &memory[500001], sizeof(memory), NO_OFFSET), 150001);
    assert_int_equal(change_found(shape, &memory[500001], 0, NO_OFFSET), 131072);
    assert_int_equal(change_found(shape, &memory[500001], 0, 131072), 150001);
    assert_int_equal(change_found(shape, &memory[999992], 0, 131072), 262144);
    assert_int_equal(change_found(shape, &memory[500003], sizeof(memory), NO_OFFSET), NO_OFFSET);
    assert_int_equal(change_found(shape, &memory[500003], 0, NO_OFFSET), NO_OFFSET);
}

static void unmapped_memory_has_no_contents(void **state)
{
    g_autoptr(footprint_t) shape = strided(8, 8, 1, 0);

    (void)state;
    assert_null(contents__new(getpid(), shape, 8, NO_OFFSET));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_agrees_with_a_byte_by_byte_check),
        cmocka_unit_test(huge_interleaved_columns_take_one_run_each),
        cmocka_unit_test(absurd_arguments_give_an_unknown_footprint),
        cmocka_unit_test(a_change_is_located_by_copy_or_in_two_steps_by_digest),
        cmocka_unit_test(unmapped_memory_has_no_contents),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
