/* Handle counts, leaks and findings. */
#include "capture/harvest/parts.h"

#include "capture/kernel/selection.h"
#include "capture/probes/pairs.h"
#include "capture/state/places.h"
#include "capture/state/tables.h"
#include "mpi/calls.h"

static const struct {
    const char *name;
    bool is_error;
} finding_kinds[FINDING_KIND_COUNT] = {
    [FINDING_DOUBLE_FREE] = {"double_free", true},
    [FINDING_RECEIVE_FREED] = {"receive_freed_while_active", true},
    [FINDING_SEND_FREED] = {"send_freed_while_active", false},
    [FINDING_NEVER_STARTED] = {"persistent_never_started", false},
    [FINDING_NEVER_COMPLETED] = {"persistent_never_completed", true},
};

/* The live handles of one kind that one site made. */
struct live_site {
    struct place_key site; /* with the key's kind in place of the tracee id */
    u64 count, bytes, active_persistent;
    bool mixed;
};

static bool affects(const struct call_rule *rule, unsigned kind)
{
    if (kind == HANDLE_REQUEST)
        return rule->position[ROLE_NEW_REQUEST] || rule->action == ACTION_COMPLETE ||
               rule->action == ACTION_REQUEST_FREE;
    return rule->made_kind == kind || rule->freed_kind == kind;
}

/* Whether every call that makes or frees this kind was seen. */
static bool is_tracked(const struct tracee *tracee, unsigned kind)
{
    const struct session *session = tracee->session;

    if (kind >= HANDLE_PAIR)
        return !pairs__problem(tracee, kind - HANDLE_PAIR);
    if (tracee->process->unseen_kinds >> kind & 1)
        return false;
    if (tracee->process->layout.family == FAMILY_UNKNOWN ||
        (kind == HANDLE_REQUEST && tracee->process->losses[LOSS_REQUEST_ARRAYS]))
        return false;
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        if (affects(&session->catalog.rules[function], kind) &&
            (tracee->coverage.was_off[function] || !selection__has(&session->options, function)))
            return false;
    }
    return true;
}

const char *harvest__kind_name(const struct session *session, unsigned kind)
{
    if (kind >= HANDLE_PAIR)
        return session->options.pairs[kind - HANDLE_PAIR].make.name;
    return g_intern_static_string(calls__handle_kind_name(kind));
}

static void take_totals(struct harvest *harvest, struct rank_builder *builder)
{
    const struct session *session = harvest->session;

    for (unsigned kind = HANDLE_REQUEST; kind < HANDLE_PAIR + session->options.pair_count; kind++) {
        const struct handle_totals *totals = &builder->tracee->process->handles[kind];
        struct handle_use use = {.kind = harvest__kind_name(session, kind),
                                 .tracked = is_tracked(builder->tracee, kind)};

        builder->tracked[kind] = use.tracked;
        if (use.tracked && totals->made) {
            use.freed = totals->freed;
            use.made = totals->made;
            use.peak = MAX(totals->peak, totals->taken_peak);
            use.lifetime_ns = histogram__new(totals->lifetime_ns);
        } else if (!use.tracked && kind >= HANDLE_PAIR) {
            record__add_note(harvest->record, "--pair could not track %s: %s.", use.kind,
                             pairs__problem(builder->tracee, kind - HANDLE_PAIR));
        }
        if (use.made || !use.tracked)
            g_array_append_val(builder->rank->handles, use);
    }
}

static bool take_handle(const void *key_data, const void *value, void *data)
{
    const struct handle_key *key = key_data;
    const struct handle_state *state = value;
    struct rank_builder *builder = harvest__builder(data, key->tracee_id);
    struct place_key site = {key->kind, state->function, state->place};
    struct live_site *live;

    if (!builder || key->kind == KEY_SPLIT_READ)
        return false;
    if (key->kind == HANDLE_REQUEST && builder->awaited_request &&
        key->value == (builder->tracee->process->layout.handle_bytes == sizeof(u32)
                           ? (u32)builder->awaited_request
                           : builder->awaited_request) &&
        state->made_ns > builder->tracee->process->trust_requests_after_ns) {
        builder->rank->open_call.peer = state->peer;
        builder->rank->open_call.tag = state->tag;
    }
    if (state->flags & HANDLE_UNLISTED)
        return false;
    live = g_hash_table_lookup(builder->live_handles, &site);
    if (!live) {
        live = g_new0(struct live_site, 1);
        live->site = site;
        g_hash_table_add(builder->live_handles, live);
    }
    live->count += state->references;
    live->mixed |= (state->flags & HANDLE_MIXED_PLACES) != 0;
    if (key->kind == HANDLE_MEMORY)
        live->bytes += state->bytes_received;
    if ((state->flags & HANDLE_PERSISTENT) && (state->flags & HANDLE_ACTIVE))
        live->active_persistent++;
    return false;
}

static void add_finding(struct rank_builder *builder, const struct finding_key *key, u64 count)
{
    const struct catalog *catalog = &builder->tracee->session->catalog;
    struct finding finding = {
        .kind = g_intern_static_string(finding_kinds[key->kind].name),
        .is_error = finding_kinds[key->kind].is_error,
        .call = catalog->names[key->function],
        .stack = places__stack(builder->tracee, key->function, key->place),
        .origin_call = catalog->names[key->origin_function],
        .origin_stack = places__stack(builder->tracee, key->origin_function, key->origin_place),
        .count = count,
    };

    g_array_append_val(builder->rank->findings, finding);
}

static bool take_finding(const void *key_data, const void *count, void *harvest)
{
    const struct finding_key *key = key_data;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);

    /* After a late attach, or with a full table, the handle may have had another owner. */
    if (builder && (key->kind != FINDING_DOUBLE_FREE ||
                    (builder->rank->saw_init && !builder->tracee->process->losses[LOSS_HANDLES])))
        add_finding(builder, key, *(const u64 *)count);
    return false;
}

static void take_leaks(struct rank_builder *builder)
{
    const struct session *session = builder->tracee->session;
    const struct process *process = builder->tracee->process;
    g_autoptr(GList) sites = g_hash_table_get_keys(builder->live_handles);
    unsigned shared_sites = 0;

    for (const GList *item = sites; item; item = item->next)
        shared_sites +=
            ((const struct live_site *)item->data)->site.tracee_id == KEY_SHARED_REQUEST;
    for (const GList *item = sites; item; item = item->next) {
        const struct live_site *live = item->data;
        struct place_key site = {builder->tracee->id, live->site.function, live->site.place};
        bool shared = live->site.tracee_id == KEY_SHARED_REQUEST;
        unsigned kind = shared ? HANDLE_REQUEST : live->site.tracee_id;
        struct leak leak = {
            .kind = harvest__kind_name(session, kind),
            .call = session->catalog.names[site.function],
            .count = shared ? MIN(live->count, process->shared_requests_live) : live->count,
            .made = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->handles_made, &site)),
            .bytes = live->bytes,
            .uncertain =
                live->mixed || (shared && process->shared_requests_unmatched && shared_sites > 1),
        };

        if (!leak.count || !builder->tracked[kind])
            continue;
        leak.stack = places__stack(builder->tracee, site.function, site.place);
        leak.made = MAX(leak.made, leak.count);
        g_array_append_val(builder->rank->leaks, leak);
        if (live->active_persistent && builder->rank->saw_finalize)
            add_finding(builder,
                        &(struct finding_key){.kind = FINDING_NEVER_COMPLETED,
                                              .function = site.function,
                                              .place = site.place},
                        live->active_persistent);
    }
}

void harvest__handles(struct harvest *harvest)
{
    const struct session *session = harvest->session;
    g_autoptr(GList) builders = g_hash_table_get_values(harvest->builders);
    bool needs_table = session->options.leaks;

    for (const GList *item = builders; item; item = item->next) {
        struct rank_builder *builder = item->data;

        take_totals(harvest, builder);
        builder->live_handles =
            g_hash_table_new_full(harvest__hash_place, harvest__same_place, g_free, NULL);
        needs_table |= builder->awaited_request != 0;
    }
    if (needs_table)
        SWEEP_TABLE(session, handles, take_handle, harvest);
    SWEEP_TABLE(session, findings, take_finding, harvest);
    for (const GList *item = builders; item; item = item->next) {
        struct rank_builder *builder = item->data;

        if (session->options.leaks)
            take_leaks(builder);
        g_hash_table_unref(builder->live_handles);
    }
}

void harvest__brief_handles(struct harvest *harvest, struct rank_builder *builder)
{
    const struct process *process = builder->tracee->process;
    struct handle_key key = {builder->tracee->id, HANDLE_REQUEST, 0, builder->awaited_request};
    struct handle_state state;

    take_totals(harvest, builder);
    if (process->layout.handle_bytes == sizeof(u32))
        key.value = (u32)key.value;
    if (key.value && LOOK_UP(builder->tracee, handles, &key, &state) &&
        state.made_ns > process->trust_requests_after_ns) {
        builder->rank->open_call.peer = state.peer;
        builder->rank->open_call.tag = state.tag;
    }
}
