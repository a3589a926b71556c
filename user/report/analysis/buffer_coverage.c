#include "report/analysis/buffer_coverage.h"

#include "record/schema.h"

struct coverage_total buffer_coverage__total(const struct record *record)
{
    struct coverage_total total = {0};

    FOR_EACH (struct rank, rank, record->ranks) {
        const struct buffer_coverage *coverage = &rank->buffers;

        total.ranks += coverage->checked;
        total.ranks_with_problem += coverage->watchpoint_problem != NULL;
        total.sum.watchpoint_problem = total.sum.watchpoint_problem ?: coverage->watchpoint_problem;
        FOR_EACH_FIELD (field, &buffer_coverage_schema)
            if (field->type == FIELD_U64)
                *(u64 *)field__in(field, &total.sum) += *(u64 *)field__in(field, coverage);
    }
    return total;
}
