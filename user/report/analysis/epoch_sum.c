#include "report/analysis/epoch_sum.h"

#include "base/loops.h"

void epoch_sum__add(struct epoch_sum *sum, const struct series *series, guint epoch)
{
    u64 handles = 0;

    sum->own_ns += (double)series__own_ns(series, epoch);
    sum->mpi_ns += (double)series__mpi_ns(series, epoch);
    sum->io_ns += (double)series__io_ns(series, epoch);
    sum->estimated |= series__is_estimated(series, epoch);
    sum->memory_bytes = MAX(sum->memory_bytes, series__at(series->memory_bytes, epoch));
    FOR_EACH_ELEMENT (struct handle_series, kind, series->handles)
        handles = capped_sum(handles, series__at(kind->live, epoch));
    sum->handles = MAX(sum->handles, handles);
    sum->handles_known |= series->handles->len > 0;
}
