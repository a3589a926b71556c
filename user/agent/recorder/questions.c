#include "agent/recorder/questions.h"

#include "agent/recorder/maps.h"
#include "agent/visit.h"

/* A few can be for want of a descriptor. More, and the tracer has gone. */
#define MOST_FAILURES 256

bool questions__ask(u32 kind, u64 address, u64 value)
{
    struct rank_segment *segment = recorder.segment;
    struct agent_question *question = &segment->question;
    struct place_key key = {.tracee_id = segment->process.tracee_id, .place = address};
    u32 ticket = question->asked + 1;
    static u32 failures; /* in a row */

    if (failures >= MOST_FAILURES ||
        (kind >= FIRST_RECURRING_EVENT && kind < QUESTION_IS_HOT && segment->process.refuses_holds))
        return false;
    question->kind = kind;
    question->address = address;
    question->value = value;
    __atomic_store_n(&question->asked, ticket, __ATOMIC_RELEASE);
    visit__gate(NULL);
    failures = __atomic_load_n(&question->answered, __ATOMIC_ACQUIRE) == ticket ? 0 : failures + 1;
    if (failures)
        return false;
    if (kind == EVENT_UNWIND && !maps__add(TABLE_unwind_steps, &key, &question->step))
        segment->process.unwind_steps_full = true;
    if (kind == EVENT_PCONTROL_SITE &&
        !maps__add(TABLE_pcontrol_sites, &key, &question->argument_count))
        segment->process.marks.sites_full = true;
    return true;
}
