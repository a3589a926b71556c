#include "capture/breakdown.h"

#include "capture/selection.h"
#include "mpi/calls.h"

static void begin(struct tracee *tracee)
{
    struct breakdown *own = &tracee->process->breakdown;

    own->world = (struct comm_state){.id = COMM_ID_WORLD, .instances = 1, .flags = COMM_MATCHED};
    own->self = own->world;
    own->self.id = COMM_ID_SELF;
    own->job = tracee->serial;
    memset(own->in_step, true, sizeof(own->in_step));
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
    unsigned plain = function - !!(call_table[function].rule.flags & CALL_LARGE_COUNT);
    bool has_large_form = call_table[plain + 1].rule.flags & CALL_LARGE_COUNT;

    FOR_EACH (struct tracee, rank, job->tracees) {
        rank->process->breakdown.in_step[plain] = false;
        rank->process->breakdown.in_step[plain + has_large_form] = false;
    }
}

void breakdown__follow_probes(struct tracee *tracee)
{
    struct breakdown *own = &tracee->process->breakdown;
    bool missed_makes = false, missed_frees = false;

    if (!tracee->job || tracee->session->options.no_breakdown)
        return;
    if (!own->job)
        begin(tracee);
    for (unsigned function = 1; function + 1 < FIRST_UNLISTED_ID; function++) {
        const struct call_rule *rule = &call_table[function].rule;
        bool missed =
            tracee->was_off[function] ||
            (rule->class == CLASS_COMM && !selection__has(&tracee->session->options, function));

        missed_makes |= missed && rule->made_kind == HANDLE_COMM;
        missed_frees |= missed && rule->freed_kind == HANDLE_COMM;
        if (missed && rule->class == CLASS_COLLECTIVE && own->in_step[function])
            put_out_of_step(tracee->job, function);
    }
    own->handles_unsure = missed_makes && missed_frees;
    if (missed_makes && !own->missed_makes) {
        FOR_EACH (struct tracee, rank, tracee->job->tracees)
            rank->process->breakdown.missed_makes = true;
    }
}
