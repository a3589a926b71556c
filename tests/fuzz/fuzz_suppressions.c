/* A suppression file, and its rules held against a leak and a finding. */
#include "fuzz_support.h"
#include "report/analysis/suppress.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct frame frames[] = {{"mesh::step(int)", "/src/mesh.c", 120, "/opt/app", 64}, {0}};
    const struct stack *stack = stack__intern(frames, G_N_ELEMENTS(frames));
    struct leak leak = {.kind = "datatype", .call = "MPI_Type_dup", .stack = stack, .count = 1};
    struct finding finding = {.kind = "send_buffer_written", .count = 1};
    g_autoptr(suppressions_t) suppressions = suppress__new();
    g_autoptr(record_t) record = record__new();
    g_autoptr(GError) error = NULL;
    struct rank *rank = rank__new();
    bool loaded = suppress__load(suppressions, scratch_file(data, size), &error);

    g_assert(loaded == !error);
    rank->saw_init = rank->saw_finalize = true;
    g_array_append_val(rank->leaks, leak);
    g_array_append_val(rank->findings, finding);
    record__add_rank(record, rank);
    suppress__apply(suppressions, record);
    g_assert(rank->leaks->len + record->suppressed_leaks == 1);
    g_assert(rank->findings->len + record->suppressed_findings == 1);
    return 0;
}
