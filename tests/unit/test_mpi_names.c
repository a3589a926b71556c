#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "mpi/calls.h"
#include "mpi/library.h"

static void every_binding_leads_to_its_function(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"MPI_Send", "MPI_Send"},
        {"PMPI_SEND", "MPI_Send"},
        {"mpi_send__", "MPI_Send"},
        {"mpi_send_f08_", "MPI_Send"},
        {"mpi_send_f08ts_", "MPI_Send"},
        {"pmpir_send_f08ts_", "MPI_Send"},
        {"MPI_Send_f08", "MPI_Send"},
        {"ompi_send_f", "MPI_Send"},
        {"MPIR_Send_cdesc", "MPI_Send"},
        {"mpi_send_f08ts_large_", "MPI_Send_c"},
        {"mpi_send_c_f08ts_", "MPI_Send_c"},
        {"pmpi_send_init_", "MPI_Send_init"},
        {"MPI_Status_c2f08", "MPI_Status_c2f08"},
        {"pmpixr_stream_irecv_f08ts_", "MPIX_Stream_irecv"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        unsigned id = library__wrapped_function(cases[i][0]);

        assert_int_not_equal(id, 0);
        assert_string_equal(call_table[id].name, cases[i][1]);
        assert_true(library__is_wrapper_symbol(cases[i][0]));
    }
}

static void other_names_are_not_wrappers(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {
        "", "main", "mpi_", "mpi_setup_", "my_mpi_send", "ompi_comm_dup", "MPIR_Bcast"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_int_equal(library__wrapped_function(names[i]), 0);
        assert_false(library__is_wrapper_symbol(names[i]));
    }
}

static void cxx_bindings_are_wrappers(void **state G_GNUC_UNUSED)
{
    assert_true(library__is_wrapper_symbol("_ZNK3MPI4Comm4SendEPKviRKNS_8DatatypeEii"));
    assert_true(library__is_wrapper_symbol("MPI::Comm::Barrier() const"));
    assert_false(library__is_wrapper_symbol("_ZN9MPIDriver3runEv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_binding_leads_to_its_function),
        cmocka_unit_test(other_names_are_not_wrappers),
        cmocka_unit_test(cxx_bindings_are_wrappers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
