#include "capture/harvest/variables.h"

#include "base/saturating.h"
#include "capture/harvest/harvest.h"
#include "capture/state/agent_link.h"
#include "capture/where/rank_locator.h"
#include "mpi/calls.h"
#include "pvar/service.h"

static struct rank *measure(void *tracee)
{
    return harvest__brief(tracee);
}

static void add_regions(void *tracee, struct rank *rank)
{
    harvest__brief_regions(tracee, rank);
}

static enum quality coverage(void *traced, unsigned function)
{
    const struct tracee *tracee = traced;

    if (tracee->coverage.was_off[function])
        return QUALITY_LOWER_BOUND;
    return tracee->coverage.covered[function] ? QUALITY_EXACT : QUALITY_UNKNOWN;
}

static struct handle_totals *find_totals(struct tracee *tracee, const char *name)
{
    const struct capture_options *options = &tracee->session->options;
    unsigned kind = HANDLE_PAIR + options->pair_count - 1;

    while (kind > HANDLE_NONE &&
           strcmp(name, kind >= HANDLE_PAIR ? options->pairs[kind - HANDLE_PAIR].make.name
                                            : calls__handle_kind_name(kind)) != 0)
        kind--;
    return tracee->by_agent && tracee->agent ? &tracee->agent->segment->process.handles[kind]
                                             : &tracee->process->handles[kind];
}

/* Two equal readings of one count around the other show that both held at one moment. */
static u64 count_live(const volatile struct handle_totals *totals)
{
    u64 made = 0, freed = 0;

    for (int attempt = 0; attempt < 16 && (!attempt || made != totals->made); attempt++) {
        made = totals->made;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        freed = totals->freed;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    }
    return less(made, freed);
}

/* BPF notes the level on both sides of each rise; any other extreme is the level now. */
static u64 take_extreme(void *tracee, const char *kind, bool most, u64 *live)
{
    struct handle_totals *totals = find_totals(tracee, kind);
    u64 noted =
        __atomic_exchange_n(most ? &totals->peak : &totals->inverted_trough, 0, __ATOMIC_SEQ_CST);

    *live = count_live(totals);
    if (!most)
        return MIN(~noted, *live);
    totals->taken_peak = MAX(totals->taken_peak, noted);
    return MAX(noted, *live);
}

bool variables__start(struct session *session, GError **error)
{
    session->service = session->client.service ?: service__new(error);
    if (session->service)
        rank_locator__serve(session);
    return session->service != NULL;
}

void variables__stop(struct session *session)
{
    if (!session->client.service)
        service__free(session->service);
}

void variables__publish(struct tracee *tracee)
{
    static const struct pvar_source source = {measure, add_regions, coverage, take_extreme};
    struct subject description = {.pid = tracee->pid,
                                  .identity = tracee->identity,
                                  .source = &source,
                                  .traced = tracee,
                                  .space = tracee->library ? tracee->space : NULL};

    tracee->subject = service__add(tracee->session->service, &description);
}

void variables__withdraw(struct tracee *tracee)
{
    if (tracee->subject)
        service__remove(tracee->session->service, g_steal_pointer(&tracee->subject));
}
