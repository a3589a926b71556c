/* The forms of rank map that no job on one node produces. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

#include "bpf/shared/types.h"

static long target_read(void *to, u32 size, u64 address)
{
    if (!address)
        return -1;
    memcpy(to, (void *)address, size);
    return 0;
}

#include "bpf/objects/objects.h"

static s32 peer(const struct mpi_layout *layout, const void *comm, s32 rank)
{
    s32 world_rank;

    return object_world_rank(layout, (u64)comm, rank, &world_rank) ? -1 : world_rank;
}

static void open_mpi_packed_names_give_ranks_of_this_job(void **state G_GNUC_UNUSED)
{
    /* Rank 70000 of job 0xabcd0003, rank 1 of job 0xabcd0004, and a rank beyond the world. */
    const u64 procs[] = {0x00011170abcd0007, 0x00000001abcd0009, 0x00100000abcd0007};
    struct openmpi_group group = {.class = 5, .size = 3, .procs = (u64)procs, .flags = 4};
    const struct openmpi_groups comm = {(u64)&group, (u64)&group};
    const struct mpi_layout layout = {
        .family = FAMILY_OPEN_MPI,
        .readable = READABLE_PEERS,
        .world_size = 100000,
        .openmpi = {.group_class = 5, .job_number = 0xabcd0003},
    };

    assert_int_equal(peer(&layout, &comm, 0), 70000);
    for (s32 rank = 1; rank <= 3; rank++)
        assert_int_equal(peer(&layout, &comm, rank), -1);
    group.flags = 8; /* sparse */
    assert_int_equal(peer(&layout, &comm, 0), -1);
}

static void mpich_4_maps_give_ranks_of_this_job(void **state G_GNUC_UNUSED)
{
    const s32 entries[][2] = {{0, 9}, {1, 2}};
    const struct mpich4_map mixed = {.code = 10, .job = -1, .size = 2, .table = (u64)entries};
    const struct mpich4_map foreign = {.code = 0, .job = 1, .size = 2};
    const struct mpich4_map blocks = {.code = 7, .size = 9, .offset = 2, .stride = 10, .block = 3};
    const struct mpich4_map none = {.code = 11, .size = 2};
    const struct mpi_layout layout = {
        .family = FAMILY_ABI, /* whose handles are addresses */
        .readable = READABLE_PEERS,
        .world_size = 64,
        .mpich.version = 4,
    };

    assert_int_equal(peer(&layout, &mixed, 0), 9);
    assert_int_equal(peer(&layout, &mixed, 1), -1);
    assert_int_equal(peer(&layout, &foreign, 0), -1);
    assert_int_equal(peer(&layout, &blocks, 7), 23);
    assert_int_equal(peer(&layout, &none, 0), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_mpi_packed_names_give_ranks_of_this_job),
        cmocka_unit_test(mpich_4_maps_give_ranks_of_this_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
