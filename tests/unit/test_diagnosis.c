/* Verdicts on states that a real job is in too briefly to be caught. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "waits/diagnosis.h"

static struct rank_status *add_waiting_rank(GPtrArray *ranks)
{
    struct rank_status *rank = rank_status__new();

    rank->state = (struct rank_state){.rank = (s32)ranks->len, .pending_is_whole = true};
    rank->steady = true;
    rank->ran_ns = 1;
    g_array_append_vals(rank->calls,
                        &(struct thread_call){.name = "MPI_Waitall", .kind = WAIT_FOR_ALL}, 1);
    g_ptr_array_add(ranks, rank);
    return rank;
}

static void await(struct rank_status *rank, s32 peer, bool sends)
{
    struct operation operation = {
        .comm = {WORLD_ID, WORLD_ID, 3, ""}, .peer = peer, .sends = sends};

    g_array_append_val(rank->awaited, operation);
    g_array_append_val(rank->pending, operation);
}

static bool is_deadlock(const GPtrArray *ranks)
{
    struct diagnosis diagnosis;

    diagnosis__init(&diagnosis, ranks);
    diagnosis__clear(&diagnosis);
    return diagnosis.is_deadlock;
}

/* Rank 1 may have sent its short message, which rank 0 has yet to look for. */
static void a_rank_that_copies_a_long_message_is_not_stuck(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) ranks = rank_status__new_list();
    struct rank_status *first = add_waiting_rank(ranks);

    await(first, 1, false);
    await(add_waiting_rank(ranks), 0, false);
    assert_true(is_deadlock(ranks));
    await(first, 2, false);
    await(add_waiting_rank(ranks), 0, true);
    assert_false(is_deadlock(ranks));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_that_copies_a_long_message_is_not_stuck),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
