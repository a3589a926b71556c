#include "buffers/access_origin.h"

#include "buffers/state.h"

/* Frames of the standard library's templates, which are left out once lines are known. */
#define SPARE_FRAMES 8

enum access_origin access_origin__find(struct checker *checker, const struct access_note *note,
                                       u64 first, struct fault *fault)
{
    const struct checker_host *host = checker->setup.host;
    struct backtrace trace;
    unsigned application, skipped, wanted = checker->setup.stack_depth + SPARE_FRAMES;

    host->walk(checker, &note->note, note->stack_bytes ? note->stack : NULL, note->stack_bytes,
               &trace);
    trace.pc[0] = first;
    application = skipped = trace.depth;
    for (unsigned i = trace.depth; i-- > 0;) {
        enum code_owner owner = host->owner_of(checker, &note->note, trace.pc[i] - 1);

        if (owner == OWNER_LIBRARY)
            return ORIGIN_LIBRARY;
        if (owner == OWNER_APPLICATION)
            application = i;
        if (owner != OWNER_RUNTIME)
            skipped = i;
    }
    /* As in a worker of a numerical library. */
    if (application == trace.depth && trace.complete && host->is_programs_thread &&
        host->is_programs_thread())
        application = skipped;
    if (application == trace.depth && trace.complete)
        return ORIGIN_LIBRARY;
    if (application == trace.depth) {
        checker__lose(checker, LOSS_BUFFER_ACCESSES);
        return ORIGIN_UNKNOWN;
    }
    fault->application = 0;
    fault->depth = host->script_places ? host->script_places(&trace, fault->return_addresses,
                                                             MIN(wanted, MAX_WALK_DEPTH))
                                       : 0;
    if (fault->depth)
        return ORIGIN_PROGRAM;
    fault->application = application - skipped;
    fault->depth = MIN(trace.depth - skipped, fault->application + wanted);
    for (u32 i = 0; i < fault->depth; i++)
        fault->return_addresses[i] = host->place_of(checker, trace.pc[skipped + i]);
    return ORIGIN_PROGRAM;
}
