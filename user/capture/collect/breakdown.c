#include "capture/collect/breakdown.h"

#include "capture/kernel/selection.h"
#include "mpi/calls.h"

/* The rows of a family are sorted by name, so the large-count form comes soon after. */
static unsigned plain_form(unsigned function)
{
    const char *name = call_table[function].name;

    if (!(call_table[function].rule.flags & CALL_LARGE_COUNT))
        return function;

    g_autofree char *plain_name = g_strndup(name, strlen(name) - strlen("_c"));

    for (unsigned plain = function - 1; plain && function - plain <= UINT8_MAX; plain--) {
        if (!g_strcmp0(call_table[plain].name, plain_name))
            return plain;
    }
    return function;
}

static bool is_collective(const struct call_rule *rule)
{
    return rule->class == CLASS_COLLECTIVE || (rule->flags & CALL_ON_WHOLE_GROUP);
}

static void clear(struct breakdown *own, u32 job)
{
    own->world = (struct comm_state){.id = COMM_ID_WORLD, .instances = 1, .flags = COMM_MATCHED};
    own->self = own->world;
    own->self.id = COMM_ID_SELF;
    own->job = job;
    memset(own->in_step, true, sizeof(own->in_step));
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        if (is_collective(&call_table[function].rule))
            own->ids_after_plain[function] = function - plain_form(function);
    }
}

void breakdown__prepare_for_agent(const struct tracee *tracee, struct breakdown *breakdown)
{
    bool skips_frees = false;

    /* The job's agents have tables of their own, so any number will do. */
    clear(breakdown, 1);
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &call_table[function].rule;
        bool skipped =
            rule->class == CLASS_COMM && !selection__has(&tracee->session->options, function);

        breakdown->missed_makes |= skipped && rule->made_kind == HANDLE_COMM;
        skips_frees |= skipped && rule->freed_kind == HANDLE_COMM;
    }
    breakdown->handles_unsure = breakdown->missed_makes && skips_frees;
}

static void begin(struct tracee *tracee)
{
    struct breakdown *own = &tracee->process->breakdown;

    clear(own, tracee->id);
    FOR_EACH (struct tracee, other, tracee->job->tracees) {
        const struct breakdown *theirs = &other->process->breakdown;

        if (other != tracee && theirs->job) {
            own->job = theirs->job;
            own->missed_makes = theirs->missed_makes;
            memcpy(own->in_step, theirs->in_step, sizeof(own->in_step));
            break;
        }
    }
}

/* A rank that falls out of step would leave the others blaming the last but one. */
static void put_out_of_step(const struct job *job, unsigned function)
{
    unsigned plain = plain_form(function);

    FOR_EACH (struct tracee, rank, job->tracees) {
        struct breakdown *theirs = &rank->process->breakdown;

        for (unsigned form = plain; !rank->by_agent && form < FIRST_UNLISTED_ID; form++) {
            if (form - theirs->ids_after_plain[form] == plain)
                theirs->in_step[form] = false;
        }
    }
}

void breakdown__follow_probes(struct tracee *tracee)
{
    struct breakdown *own = &tracee->process->breakdown;
    bool missed_makes = false, missed_frees = false, missed_opens = false;

    if (!tracee->job || tracee->session->options.no_breakdown)
        return;
    if (!own->job)
        begin(tracee);
    for (unsigned function = 1; function + 1 < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &call_table[function].rule;
        bool missed =
            tracee->coverage.was_off[function] ||
            (rule->class == CLASS_COMM && !selection__has(&tracee->session->options, function));

        missed_makes |= missed && rule->made_kind == HANDLE_COMM;
        missed_frees |= missed && rule->freed_kind == HANDLE_COMM;
        missed_opens |= missed && rule->made_kind == HANDLE_FILE;
        if (missed && is_collective(rule) && own->in_step[function])
            put_out_of_step(tracee->job, function);
    }
    for (unsigned function = 1; missed_opens && function < FIRST_UNLISTED_ID; function++) {
        if ((call_table[function].rule.flags & CALL_ON_WHOLE_GROUP) && own->in_step[function])
            put_out_of_step(tracee->job, function);
    }
    own->handles_unsure = missed_makes && missed_frees;
    if (missed_makes && !own->missed_makes) {
        FOR_EACH (struct tracee, rank, tracee->job->tracees)
            rank->process->breakdown.missed_makes = true;
    }
}
