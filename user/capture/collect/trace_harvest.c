#include "capture/collect/trace_harvest.h"

#include "capture/kernel/selection.h"
#include "capture/state/tables.h"

#define MAX_DOUBTS 1024 /* per rank; more make all of its messages doubtful */

bool trace_harvest__counts_messages(const struct call_rule *rule)
{
    if (rule->transfer == TRANSFER_P2P)
        return rule->position[ROLE_COMM];
    return rule->made_kind == HANDLE_MESSAGE || rule->action == ACTION_START ||
           rule->action == ACTION_CANCEL;
}

static bool saw_every_message(const struct tracee *tracee)
{
    const struct session *session = tracee->session;

    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        if (trace_harvest__counts_messages(&session->catalog.rules[function]) &&
            !selection__has(&session->options, function))
            return false;
    }
    return tracee->process->saw_init && !tracee->process->losses[LOSS_THREADS] &&
           !tracee->process->losses[LOSS_NESTING];
}

void trace_harvest__rank(const struct tracee *tracee, const struct trace_spool *spool,
                         const struct trace_tally *tally, struct record *record)
{
    const struct trace_state *state = &tracee->process->trace;

    FOR_EACH (struct rank, rank, record->ranks) {
        struct rank_trace *timeline = &rank->timeline;

        if (timeline->tracee_id != tracee->id)
            continue;
        timeline->id = spool->id;
        timeline->file_bytes = spool->file_bytes;
        timeline->events = tally->kept;
        timeline->clock_offset_ns = spool->clock_offset_ns;
        timeline->last_ns = tracee__last_ns(tracee);
        timeline->markers_off_ns = tracee->process->marks.cut_ns;
        timeline->miscounted_ns = saw_every_message(tracee) ? state->miscounted_ns : 1;
        timeline->dropped = (struct hole){state->first_drop_ns, state->last_drop_ns};
        timeline->cut = tally->hole;
        rank__add_loss(rank, g_intern_static_string("trace_events"), state->dropped);
        rank__add_loss(rank, g_intern_static_string("trace_limit"), tally->cut);
        return;
    }
}

static bool take_doubt(const void *key_data, const void *value, void *record)
{
    const struct channel_key *key = key_data;
    const struct channel *channel = value;
    struct doubt doubt = {key->comm_id, key->peer, key->tag, key->receives, channel->doubted_ns};

    if (!channel->doubts)
        return false;
    FOR_EACH (struct rank, rank, ((struct record *)record)->ranks) {
        struct rank_trace *timeline = &rank->timeline;

        if (timeline->tracee_id != key->tracee_id)
            continue;
        if (timeline->doubts->len < MAX_DOUBTS)
            g_array_append_val(timeline->doubts, doubt);
        else
            timeline->miscounted_ns = MIN(timeline->miscounted_ns ?: G_MAXUINT64, doubt.since_ns);
    }
    return false;
}

static bool has_region(const struct record *record, u64 hash)
{
    FOR_EACH (struct rank, rank, record->ranks) {
        for (guint i = 0; i < rank->regions->len; i++) {
            const struct region *region = &g_array_index(rank->regions, struct region, i);

            if (hash_region(region->name) == hash || hash_region(region->path) == hash)
                return true;
        }
    }
    return false;
}

void trace_harvest__job(const struct session *session, const struct trace_spool *spool,
                        struct record *record)
{
    const struct trace_options *options = &session->options.trace;

    SWEEP_TABLE(session, channels, take_doubt, record);
    for (u32 i = 0; i < options->settings.region_count; i++) {
        if (!has_region(record, options->settings.regions[i]))
            record__add_note(record, "--trace-regions names '%s', which no rank entered.",
                             options->region_names[i]);
    }
    if (spool->problem)
        record__add_note(record, "The trace ends early: %s.", spool->problem);
    record->open_trace = spool->file_bytes ? spool->output : NULL;
}
