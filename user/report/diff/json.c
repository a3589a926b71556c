#include <math.h>

#include "base/json_writer.h"
#include "report/diff/diff.h"
#include "report/json/parts.h"

#define SCHEMA_VERSION 1

static const char *const side_keys[SIDE_COUNT] = {"a", "b"};
const char *const verdict_names[] = {
    [VERDICT_SAME] = "same",
    [VERDICT_UNCLEAR] = "unclear",
    [VERDICT_MORE] = "more",
    [VERDICT_LESS] = "less",
};

void amount__write_json(GString *json, const char *key, const struct amount *amount)
{
    json__open(json, key, '{');
    json__double(json, "value", isfinite(amount->high) ? amount->value : NAN);
    json__double(json, "low", amount->low);
    json__double(json, "high", amount->high);
    json__close(json, '}');
}

static void write_amounts(GString *json, const char *key, const struct amount amounts[SIDE_COUNT])
{
    bool are_values = isfinite(amounts[SIDE_A].high) && isfinite(amounts[SIDE_B].high);
    double change = are_values ? amounts[SIDE_B].value - amounts[SIDE_A].value : NAN;

    json__open(json, key, '{');
    for (int side = 0; side < SIDE_COUNT; side++)
        amount__write_json(json, side_keys[side], &amounts[side]);
    json__string(json, "verdict", verdict_names[amounts__verdict(amounts)]);
    json__double(json, "change", change);
    json__double(json, "relative_change", change / amounts[SIDE_A].value);
    json__double(json, "certain_change", amounts__certain_change(amounts));
    json__close(json, '}');
}

static void write_places(GString *json, const struct change *change)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (!json__open_or_null(json, side_keys[side], !!change->seen[side]))
            continue;
        json_parts__place(json, change->stack[side]);
        json__close(json, '}');
    }
    json__bool(json, "moved", change__has_moved(change));
}

static void write_change(GString *json, const struct change *change)
{
    json__open(json, NULL, '{');
    json__string(json, "name", change->name);
    json__bool(json, "in_a", change->seen[SIDE_A]);
    json__bool(json, "in_b", change->seen[SIDE_B]);
    if (change->scope == SCOPE_SITES)
        write_places(json, change);
    write_amounts(json, "time_ns", change->time_ns);
    if (change->scope == SCOPE_CODE)
        json__string(json, "module", change->module);
    if (change->scope != SCOPE_CODE && change->scope != SCOPE_OFF_CPU)
        write_amounts(json, "count", change->count);
    if (change->scope == SCOPE_FILES) {
        write_amounts(json, "bytes_read", change->bytes_read);
        write_amounts(json, "bytes_written", change->bytes_written);
    } else if (change->scope == SCOPE_REGIONS) {
        write_amounts(json, "mpi_ns", change->mpi_ns);
    } else if (change->scope < SCOPE_REGIONS) {
        write_amounts(json, "bytes_sent", change->bytes_sent);
        write_amounts(json, "bytes_received", change->bytes_received);
    }
    if (change->scope == SCOPE_FUNCTIONS) {
        json__bool(json, "calls_over_threshold", change->calls_over);
        json__bool(json, "bytes_over_threshold", change->sent_over || change->received_over);
    }
    json__bool(json, "over_threshold", change->over_threshold);
    json__close(json, '}');
}

static void write_scope(GString *json, const char *key, enum scope scope, const GPtrArray *changes)
{
    if (scope < SCOPE_FUNCTIONS) {
        const struct change *whole = changes->pdata[0];

        json__open(json, key, '{');
        write_amounts(json, "time_ns", whole->time_ns);
        json__bool(json, "over_threshold", whole->over_threshold);
        json__close(json, '}');
        return;
    }
    json__open(json, key, '[');
    for (guint i = 0; i < changes->len; i++)
        write_change(json, changes->pdata[i]);
    json__close(json, ']');
}

static void write_new_problems(GString *json, const char *key, const struct groups *problems)
{
    json__open(json, key, '[');
    FOR_EACH (const struct problem, problem, groups__items(problems)) {
        if (!problem->is_new)
            continue;
        json__open(json, NULL, '{');
        json__string(json, "kind", problem->kind);
        json__string(json, "call", problem->call);
        json__string(json, "severity", problem->is_error ? "error" : "note");
        json__u64(json, "count_a", problem->count[SIDE_A]);
        json__u64(json, "count_b", problem->count[SIDE_B]);
        json__open(json, "places", '[');
        FOR_EACH_ELEMENT (const struct stack *, stack, problem->stacks) {
            json__open(json, NULL, '{');
            json_parts__place(json, *stack);
            json__close(json, '}');
        }
        json__close(json, ']');
        json__bool(json, "over_threshold", problem->fails);
        json__close(json, '}');
    }
    json__close(json, ']');
}

static void write_run(GString *json, const char *key, const struct summary *run)
{
    json__open(json, key, '{');
    json__string(json, "id", run->record->job_id);
    json__string(json, "command", run->record->command);
    json__u64(json, "ranks", run->record->ranks->len);
    json__bool(json, "complete", run->complete);
    json__bool(json, "estimated", run->estimated);
    json__close(json, '}');
}

static void write_threshold(GString *json, const struct diff *diff)
{
    if (!json__open_or_null(json, "threshold", threshold__is_gate(&diff->threshold)))
        return;
    json__double(json, "percent", diff->threshold.percent);
    json__u64(json, "floor_ns", diff->threshold.floor_ns);
    json__u64(json, "exceeded", diff->over_threshold);
    json__bool(json, "failed", diff__fails(diff));
    json__close(json, '}');
}

void diff__write_json(FILE *stream, const struct diff *diff)
{
    g_autoptr(GString) json = g_string_new(NULL);

    json__open(json, NULL, '{');
    json__u64(json, "schema", SCHEMA_VERSION);
    json__string(json, "basis", "mean_per_rank");
    for (int side = 0; side < SIDE_COUNT; side++)
        write_run(json, side_keys[side], diff->runs[side]);
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        write_scope(json, check_names[scope], scope, diff->changes[scope]);
    write_new_problems(json, "new_leaks", diff->leaks);
    write_new_problems(json, "new_findings", diff->findings);
    write_threshold(json, diff);
    json__strings(json, "notes", diff->notes);
    json__close(json, '}');
    fprintf(stream, "%s\n", json->str);
}
