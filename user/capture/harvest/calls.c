/* The figures per function, site and peer, with open calls and estimates added. */
#include "capture/harvest/parts.h"

#include "base/saturating.h"
#include "capture/agent/mirror.h"
#include "capture/budget/mpi_time.h"
#include "capture/sample/sampler.h"
#include "capture/state/places.h"
#include "capture/state/tables.h"
#include "mpi/calls.h"

G_STATIC_ASSERT(PEER_UNKNOWN == RANK_UNKNOWN && PEER_ANY == RANK_ANY);
G_STATIC_ASSERT(TAG_UNSET == TAG_NONE && TAG_WILDCARD == TAG_ANY);

struct figures harvest__figures(const struct call_totals *totals)
{
    return (struct figures){
        .count = totals->count,
        .time_ns = totals->time_ns,
        .min_ns = totals->inverted_min_ns ? ~totals->inverted_min_ns : 0,
        .max_ns = totals->max_ns,
        .untimed = totals->untimed,
        .bytes_sent = totals->bytes_sent,
        .bytes_received = totals->bytes_received,
        .hidden_receives = totals->hidden_receives,
        .hidden_capacity_bytes = totals->hidden_capacity_bytes,
        .unsized = totals->unsized,
    };
}

static struct call *call_for(struct rank_builder *builder, unsigned function)
{
    const struct catalog *catalog = &builder->tracee->session->catalog;
    GArray *calls = builder->rank->calls;

    if (!builder->call_position[function]) {
        struct call call = {
            .name = catalog->names[function],
            .class_name = g_intern_static_string(calls__class_name(catalog->rules[function].class)),
            .figures.partial = builder->tracee->coverage.was_off[function],
        };

        builder->call_position[function] = g_array_append_val(calls, call)->len;
    }
    return &g_array_index(calls, struct call, builder->call_position[function] - 1);
}

static void add_site(struct rank_builder *builder, unsigned function, const struct stack *stack,
                     struct figures figures)
{
    struct site site = {builder->tracee->session->catalog.names[function], stack, figures};

    site.figures.partial |= builder->tracee->coverage.was_off[function];
    g_array_append_val(builder->rank->sites, site);
}

static bool take_function(const void *key_data, const void *value, void *harvest)
{
    const struct place_key *key = key_data;
    const struct function_totals *function = value;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);

    /* An agent's table may have a function twice. */
    if (builder && key->function < FIRST_PAIR_FUNCTION && !builder->call_position[key->function]) {
        struct call *call = call_for(builder, key->function);

        call->figures = harvest__figures(&function->totals);
        call->figures.partial = builder->tracee->coverage.was_off[key->function];
        call->latency_ns = histogram__new(function->latency_ns);
        call->message_bytes = histogram__new(function->message_bytes);
    }
    return false;
}

static bool take_site(const void *key_data, const void *value, void *harvest)
{
    const struct place_key *key = key_data;
    const struct call_totals *totals = value;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);

    if (builder && totals->handles_made)
        g_hash_table_insert(builder->handles_made, g_memdup2(key, sizeof(*key)),
                            GSIZE_TO_POINTER(totals->handles_made));
    if (!builder || key->function >= FIRST_PAIR_FUNCTION)
        return false;

    struct trace_site site = {key->function, key->place,
                              places__stack(builder->tracee, key->function, key->place)};

    add_site(builder, key->function, site.stack, harvest__figures(totals));
    if (builder->tracee->session->trace)
        g_array_append_val(builder->rank->timeline.sites, site);
    return false;
}

static bool take_peer(const void *key_data, const void *value, void *harvest)
{
    const struct peer_key *key = key_data;
    const struct peer_totals *totals = value;
    struct rank_builder *builder = harvest__builder(harvest, key->tracee_id);
    struct peer peer = {key->rank, totals->messages, totals->bytes};

    if (builder)
        g_array_append_val(builder->rank->peers, peer);
    return false;
}

struct figures harvest__open_figures(const struct process *process, const struct thread_view *view,
                                     u64 last_ns)
{
    bool is_open = is_in_probed_call(process, view);
    u64 seen_until_ns = view->exit_ns ? MIN(view->exit_ns, last_ns) : last_ns;

    if (!is_open)
        seen_until_ns = view->left_start_ns == view->start_ns
                            ? 0
                            : process->cut_ns[view->function % MAX_FUNCTIONS];
    return (struct figures){
        .count = 1, .untimed = !is_open, .time_ns = less(seen_until_ns, view->start_ns)};
}

bool harvest__is_mpi_time(const struct tracee *tracee, const struct thread_view *view)
{
    const struct process *process = tracee->process;

    return tracee->session->catalog.rules[view->function % MAX_FUNCTIONS].class != CLASS_INIT &&
           process->start_ns && view->start_ns >= process->start_ns && !process->end_ns;
}

/* A call that the maps do not have yet, because its return has not been seen. */
static void take_open_call(struct rank_builder *builder, const struct thread_view *view)
{
    const struct process *process = builder->tracee->process;
    const struct catalog *catalog = &builder->tracee->session->catalog;
    unsigned function = view->function % MAX_FUNCTIONS;
    bool is_open = is_in_probed_call(process, view);
    struct figures figures = harvest__open_figures(process, view, builder->last_ns);
    const struct stack *stack =
        builder->brief ? NULL : places__stack(builder->tracee, view->function, view->place);
    struct figures *sum = &call_for(builder, function)->figures;
    struct rank *rank = builder->rank;

    sum->count++;
    sum->untimed += figures.untimed;
    sum->time_ns += figures.time_ns;
    add_site(builder, function, stack, figures);
    if (harvest__is_mpi_time(builder->tracee, view))
        rank->mpi_ns += figures.time_ns;
    if (is_open && figures.time_ns >= rank->open_call.elapsed_ns) {
        rank->open_call = (struct open_call){.name = catalog->names[function],
                                             .stack = stack,
                                             .peer = view->peer,
                                             .tag = view->tag,
                                             .elapsed_ns = figures.time_ns};
        builder->awaited_request = view->request;
    }
}

static const struct stack *stack_of(const struct rank_builder *builder,
                                    const struct sampled_site *site)
{
    struct tracee *tracee = builder->tracee;

    if (builder->brief)
        return NULL;
    return site->depth ? places__stack_of_returns(tracee, site->function, site->return_addresses,
                                                  site->depth)
                       : places__stack(tracee, site->function, site->place);
}

static void take_sampled_open_call(struct rank_builder *builder)
{
    struct sampled_call call = sampler__open_call(builder->tracee);

    if (call.site && !builder->rank->open_call.name && !builder->rank->saw_finalize)
        builder->rank->open_call = (struct open_call){
            .name = builder->tracee->session->catalog.names[call.site->function],
            .stack = stack_of(builder, call.site),
            .peer = RANK_UNKNOWN,
            .tag = TAG_NONE,
            .elapsed_ns = less(builder->last_ns, call.since_ns),
            .began_before_attach = call.began_before_attach,
            .may_repeat = builder->tracee->coverage.was_off[call.site->function],
        };
}

static void take_estimates(struct rank_builder *builder)
{
    struct tracee *tracee = builder->tracee;
    struct rank *rank = builder->rank;
    g_autoptr(GList) sites = sampler__sites(tracee);
    g_autofree struct estimate *by_function = g_new0(struct estimate, MAX_FUNCTIONS);
    struct estimate total = sampler__total(tracee);
    bool any_off = false;

    rank->mpi_threads = MAX(rank->mpi_threads, sampler__threads_in_mpi(tracee));

    rank->tracing_ns = MIN(mpi_time__tracing_ns(tracee), rank->wall_ns);

    u64 threads_ns = rank__own_ns(rank) * MAX(rank->mpi_threads, 1);
    u64 room_ns = less(threads_ns, rank->mpi_ns);
    /* Chance can put more in the samples than there was time for. */
    double scale = total.time_ns > room_ns ? (double)room_ns / (double)total.time_ns : 1;

    for (const GList *item = sites; item; item = item->next) {
        const struct sampled_site *site = item->data;
        struct figures figures = {
            .sampled_ns =
                scale < 1 ? (u64)((double)site->estimate.time_ns * scale) : site->estimate.time_ns,
            .sampled_error_ns = sampler__error_ns(tracee, &site->estimate, threads_ns),
        };

        figures.partial = figures.sampled_ns > 0 && !tracee->by_agent;
        add_site(builder, site->function, stack_of(builder, site), figures);
        by_function[site->function].time_ns += figures.sampled_ns;
        by_function[site->function].variance += site->estimate.variance;
    }
    for (unsigned function = 1; function < FIRST_PAIR_FUNCTION; function++) {
        /* With every function off, those that nothing found would be a list of hundreds. */
        bool listed = tracee->coverage.was_off[function] &&
                      (tracee->process->hits[function] || !tracee->coverage.all_were_off);

        any_off |= tracee->coverage.was_off[function];
        if (by_function[function].time_ns || listed) {
            struct figures *figures = &call_for(builder, function)->figures;

            figures->partial |= !tracee->by_agent;
            figures->sampled_ns = by_function[function].time_ns;
            figures->sampled_error_ns =
                sampler__error_ns(tracee, &by_function[function], threads_ns);
        }
    }
    if (any_off || total.time_ns)
        rank->mpi_sampled_error_ns = sampler__error_ns(tracee, &total, threads_ns);
    take_sampled_open_call(builder);
}

static void take_mpi_time(struct rank_builder *builder)
{
    struct rank *rank = builder->rank;
    struct mpi_time time = mpi_time__of(builder->tracee, rank->mpi_ns, builder->last_ns);

    rank->mpi_ns = MIN(time.measured_ns, rank->wall_ns);
    rank->tracing_ns = MIN(rank->tracing_ns, rank->wall_ns - rank->mpi_ns);
    rank->mpi_sampled_ns = MIN(time.sampled_ns, rank__own_ns(rank) - rank->mpi_ns);
    rank->progress_ns = time.progress_ns;
}

/* After the maps, so that a call which returns meanwhile cannot count twice. */
static void take_unaccounted(struct harvest *harvest)
{
    const struct kernel *kernel = harvest->session->kernel;
    g_autoptr(GList) builders = g_hash_table_get_values(harvest->builders);

    for (const GList *item = builders; item; item = item->next)
        mirror__refresh_views(((struct rank_builder *)item->data)->tracee);
    for (u32 i = 0; i < kernel->state->views_used; i++) {
        struct thread_view view = kernel->views[i];
        struct rank_builder *builder = harvest__builder(harvest, view.tracee_id);

        if (builder && view.function && view.start_ns <= builder->last_ns)
            take_open_call(builder, &view);
    }
    for (const GList *item = builders; item; item = item->next) {
        take_estimates(item->data);
        take_mpi_time(item->data);
    }
}

void harvest__calls(struct harvest *harvest)
{
    SWEEP_TABLE(harvest->session, functions, take_function, harvest);
    SWEEP_TABLE(harvest->session, sites, take_site, harvest);
    SWEEP_TABLE(harvest->session, peers, take_peer, harvest);
    take_unaccounted(harvest);
}

void harvest__brief_calls(struct harvest *harvest, struct rank_builder *builder)
{
    struct place_key key = {.tracee_id = builder->tracee->id};
    struct function_totals totals;

    if (builder->tracee->by_agent && builder->tracee->agent)
        tables__sweep_agent(builder->tracee, TABLE_functions, take_function, harvest);
    for (key.function = 1; !builder->tracee->by_agent && key.function < FIRST_PAIR_FUNCTION;
         key.function++) {
        if (builder->tracee->process->hits[key.function] &&
            LOOK_UP(builder->tracee, functions, &key, &totals))
            take_function(&key, &totals, harvest);
    }
    take_unaccounted(harvest);
}
