#include "report/analysis/matrix.h"

#include "report/analysis/figures.h"

static void add_peer(struct matrix_cell *cell, const struct peer *peer)
{
    cell->messages = capped_sum(cell->messages, peer->messages);
    cell->bytes = capped_sum(cell->bytes, peer->bytes);
}

static u32 count_ranks(const struct record *record)
{
    u32 count = record->size;

    for (guint i = 0; !record->size && i < record->ranks->len; i++) {
        const struct rank *rank = record->ranks->pdata[i];

        count = MAX(count, (u32)MAX(rank->rank, 0) + 1);
        FOR_EACH_ELEMENT (struct peer, peer, rank->peers)
            count = MAX(count, (u32)MAX(peer->rank, 0) + 1);
    }
    return MAX(count, 1);
}

static bool skipped_a_sender(const struct record *record)
{
    for (guint i = 0; i < record->unprobed->len; i++) {
        g_autofree char *name = g_ascii_strdown(record->unprobed->pdata[i] ?: "", -1);

        if (g_str_has_prefix(name, "p2p") || g_pattern_match_simple("mpi*send*", name) ||
            g_str_has_prefix(name, "mpi_start"))
            return true;
    }
    return false;
}

static void add_row(struct matrix *matrix, const struct rank *rank)
{
    matrix->is_lower_bound |= rank__has_partial_peers(rank);
    FOR_EACH_ELEMENT (struct peer, peer, rank->peers) {
        add_peer(&matrix->total, peer);
        if ((u32)rank->rank >= matrix->ranks || (u32)peer->rank >= matrix->ranks) {
            add_peer(&matrix->unresolved, peer);
            matrix->is_lower_bound = true;
            continue;
        }

        struct matrix_cell *cell = (struct matrix_cell *)matrix__cell(
            matrix, rank->rank / matrix->ranks_per_block, peer->rank / matrix->ranks_per_block);

        add_peer(cell, peer);
        matrix->flows++;
        matrix->most_bytes = MAX(matrix->most_bytes, cell->bytes);
    }
}

struct matrix *matrix__new(const struct record *record, u32 most_blocks)
{
    u32 ranks = count_ranks(record);
    u32 per_block = (ranks - 1) / most_blocks + 1, blocks = (ranks - 1) / per_block + 1;
    struct matrix *matrix =
        g_malloc0(sizeof(*matrix) + (size_t)blocks * blocks * sizeof(struct matrix_cell));

    matrix->ranks = ranks;
    matrix->ranks_per_block = per_block;
    matrix->blocks = blocks;
    matrix->is_lower_bound =
        skipped_a_sender(record) || record->window.is_set || record->ranks->len < record->size;
    FOR_EACH (struct rank, rank, record->ranks)
        add_row(matrix, rank);
    return matrix;
}
