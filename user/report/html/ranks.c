/* The page's table of ranks. */
#include "report/html/parts.h"

static void write_rank(GString *json, const void *item, const struct summary *summary)
{
    const struct rank *rank = item;
    const struct resources *used = &rank->resources;

    html__rank(json, rank->rank);
    html__text(json, NULL, rank->host);
    html__text(json, NULL, used->cpus);
    html__cell(json, cell__time(MARK_EXACT, rank->wall_ns));
    if (summary->record->serial)
        json__null(json, NULL);
    else
        html__cell(json, cell__share(rank__is_estimated(rank) ? MARK_ESTIMATE : MARK_EXACT,
                                     rank__mpi_share(rank)));
    if (!used->known)
        return; /* the cells that a row lacks are unknown */
    html__cell(json, cell__time(MARK_EXACT, used->user_ns));
    html__cell(json, cell__time(MARK_EXACT, used->system_ns));
    html__cell(json, cell__bytes(mark__if_known(used->peak_memory_bytes), used->peak_memory_bytes));
    html__cell(json, cell__bytes(MARK_EXACT, used->read_bytes));
    html__cell(json, cell__bytes(MARK_EXACT, used->written_bytes));
}

void html__rank_tables(GString *json, const struct summary *summary)
{
    static const struct html_table ranks = {
        .section = "processes",
        .title = "Ranks",
        .note = "CPU time, memory and bytes are of the whole process.",
        .columns = "Rank|<Host|<CPUs|Wall|%In MPI|User|System|Memory|Read|Written",
        .write_cells = write_rank,
        .is_uncut = true,
    };

    html__table(json, summary, &ranks, summary->record->ranks);
}
