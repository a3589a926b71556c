#include <math.h>

#include "base/emit.h"
#include "report/diff.h"
#include "report/json_parts.h"

#define SCHEMA_VERSION 1

static const char *const side_keys[SIDE_COUNT] = {"a", "b"};
static const char *const verdict_names[] = {
    [VERDICT_SAME] = "same",
    [VERDICT_UNCLEAR] = "unclear",
    [VERDICT_MORE] = "more",
    [VERDICT_LESS] = "less",
};

static void write_amounts(GString *json, const char *key, const struct amount pair[SIDE_COUNT])
{
    bool are_values = isfinite(pair[SIDE_A].high) && isfinite(pair[SIDE_B].high);
    double change = are_values ? pair[SIDE_B].value - pair[SIDE_A].value : NAN;

    emit__open(json, key, '{');
    for (int side = 0; side < SIDE_COUNT; side++) {
        emit__open(json, side_keys[side], '{');
        emit__double(json, "value", isfinite(pair[side].high) ? pair[side].value : NAN);
        emit__double(json, "low", pair[side].low);
        emit__double(json, "high", pair[side].high);
        emit__close(json, '}');
    }
    emit__string(json, "verdict", verdict_names[amounts__verdict(pair)]);
    emit__double(json, "change", change);
    emit__double(json, "relative_change", change / pair[SIDE_A].value);
    emit__double(json, "certain_change", amounts__certain_change(pair));
    emit__close(json, '}');
}

static void write_places(GString *json, const struct change *change)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (!change->seen[side]) {
            emit__null(json, side_keys[side]);
            continue;
        }
        emit__open(json, side_keys[side], '{');
        json_parts__place(json, change->stack[side]);
        emit__close(json, '}');
    }
    emit__bool(json, "moved", change__has_moved(change));
}

static void write_change(GString *json, const struct change *change)
{
    emit__open(json, NULL, '{');
    emit__string(json, "name", change->name);
    emit__bool(json, "in_a", change->seen[SIDE_A]);
    emit__bool(json, "in_b", change->seen[SIDE_B]);
    if (change->scope == SCOPE_SITES)
        write_places(json, change);
    write_amounts(json, "time_ns", change->time_ns);
    write_amounts(json, "count", change->count);
    if (change->scope == SCOPE_REGIONS)
        write_amounts(json, "mpi_ns", change->mpi_ns);
    else
        write_amounts(json, "bytes_sent", change->bytes_sent);
    emit__bool(json, "over_threshold", change->over_threshold);
    emit__close(json, '}');
}

static void write_scope(GString *json, const char *key, enum scope scope, const GPtrArray *changes)
{
    if (scope < SCOPE_FUNCTIONS) {
        const struct change *whole = changes->pdata[0];

        emit__open(json, key, '{');
        write_amounts(json, "time_ns", whole->time_ns);
        emit__bool(json, "over_threshold", whole->over_threshold);
        emit__close(json, '}');
        return;
    }
    emit__open(json, key, '[');
    for (guint i = 0; i < changes->len; i++)
        write_change(json, changes->pdata[i]);
    emit__close(json, ']');
}

static void write_run(GString *json, const char *key, const struct summary *run)
{
    emit__open(json, key, '{');
    emit__string(json, "id", run->record->job_id);
    emit__string(json, "command", run->record->command);
    emit__u64(json, "ranks", run->record->ranks->len);
    emit__bool(json, "complete", run->complete);
    emit__bool(json, "estimated", run->estimated);
    emit__close(json, '}');
}

static void write_threshold(GString *json, const struct diff *diff)
{
    if (diff->threshold.percent == 0) {
        emit__null(json, "threshold");
        return;
    }
    emit__open(json, "threshold", '{');
    emit__double(json, "percent", diff->threshold.percent);
    emit__u64(json, "floor_ns", diff->threshold.floor_ns);
    emit__u64(json, "exceeded", diff->over_threshold);
    emit__bool(json, "failed", diff__fails(diff));
    emit__close(json, '}');
}

void diff__write_json(FILE *stream, const struct diff *diff)
{
    g_autoptr(GString) json = g_string_new(NULL);

    emit__open(json, NULL, '{');
    emit__u64(json, "schema", SCHEMA_VERSION);
    emit__string(json, "basis", "mean_per_rank");
    for (int side = 0; side < SIDE_COUNT; side++)
        write_run(json, side_keys[side], diff->runs[side]);
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        write_scope(json, scope_names[scope], scope, diff->changes[scope]);
    write_threshold(json, diff);
    emit__open(json, "notes", '[');
    for (guint i = 0; i < diff->notes->len; i++)
        emit__string(json, NULL, diff->notes->pdata[i]);
    emit__close(json, ']');
    emit__close(json, '}');
    fprintf(stream, "%s\n", json->str);
}
