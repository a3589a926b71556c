#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mpi/calls.h"

static void finds_a_name_in_any_letter_case(void **state)
{
    (void)state;
    assert_int_equal(calls__find("MPI_Send"), 59);
    assert_int_equal(calls__find("mpi_SEND"), 59);
    assert_int_equal(calls__find("MPI_Sen"), 0);
    assert_int_equal(calls__find(""), 0);
}

static void a_row_reaches_c_with_its_roles(void **state)
{
    const struct call_rule *rule = &call_table[calls__find("MPI_Allreduce_init_c")].rule;

    (void)state;
    assert_int_equal(rule->class, CLASS_COLLECTIVE);
    assert_int_equal(rule->transfer, TRANSFER_ALLREDUCE);
    assert_int_equal(rule->flags, CALL_LARGE_COUNT | CALL_PERSISTENT);
    assert_int_equal(rule->position[ROLE_SEND_COUNT], 3);
    assert_int_equal(rule->position[ROLE_RECV_COUNT], 3);
    assert_int_equal(rule->position[ROLE_NEW_REQUEST], 8);
    assert_int_equal(rule->position[ROLE_ROOT], 0);
}

static void every_class_and_kind_has_a_name(void **state)
{
    (void)state;
    for (enum call_class class = 0; class < CLASS_COUNT; class ++)
        assert_non_null(calls__class_name(class));
    for (enum handle_kind kind = 0; kind < HANDLE_KIND_COUNT; kind++)
        assert_non_null(calls__handle_kind_name(kind));
    assert_string_equal(calls__class_name(CLASS_P2P), "p2p");
    assert_string_equal(calls__handle_kind_name(HANDLE_WIN), "window");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_name_in_any_letter_case),
        cmocka_unit_test(a_row_reaches_c_with_its_roles),
        cmocka_unit_test(every_class_and_kind_has_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
