#include "capture/collect/agent_checks.h"

#include <string.h>
#include <sys/prctl.h>

#include "agent/settings.h"
#include "base/loops.h"
#include "buffers/code_owners.h"
#include "elf/access.h"
#include "parser/copies.h"
#include "python/python.h"

#define SET_SYSCALL_USER_DISPATCH 59

static const char *const limits[LIMIT_COUNT] = {
    [LIMIT_FORBIDDEN] = "MPITRACE_NO_WATCHPOINTS is set",
    [LIMIT_DEBUGGED] = "a debugger was attached",
    [LIMIT_UNSUPPORTED] = "the process has a shadow stack, or cannot take its own system calls",
    [LIMIT_NO_MEMORY] = "the checks ran out of memory or address space",
    [LIMIT_FORKED] = "the rank was forked from a process that had loaded MPI",
    [LIMIT_PROCESS_FEATURE] =
        ("watching ended when the process took up seccomp, io_uring, protection "
         "keys or a like feature"),
    [LIMIT_NO_ANSWER] = "watching ended when the tracer did not answer",
    [LIMIT_DEVICE_WITHOUT_KEYS] = "there are no protection keys, and a device might need the pages",
    [LIMIT_PEERS_WITHOUT_KEYS] =
        "there are no protection keys, and another rank might need the pages",
    [LIMIT_EARLIER_THREADS] =
        "a thread that began before MPI was loaded was busy, or in a timed wait or I/O",
    [LIMIT_MANY_THREADS] = "watching ended when there were over 4,096 threads",
    [LIMIT_ALLOCATOR] = ("frees go unnoticed, since the allocator is linked into the program or "
                         "does not tell a block's size"),
    [LIMIT_THREADS_WITHOUT_KEYS] =
        ("there are no protection keys, so a thread goes unwatched while "
         "another is in MPI, in a system call or on a buffer's page"),
    [LIMIT_SPECIAL_MEMORY] = "some buffers lay in memory that cannot be protected",
    [LIMIT_MANY_RANGES] = "over 16,384 ranges of pages were to be watched at once",
    [LIMIT_REMAPPED] = "the mapping of some buffers was changed",
    [LIMIT_INSTRUCTION] = "an instruction that cannot be copied used a buffer's page",
};

bool agent_checks__are_possible(void)
{
    return copies__can_run() && !prctl(SET_SYSCALL_USER_DISPATCH, 0, 0, 0, 0);
}

bool agent_checks__are_on(const struct tracee *tracee)
{
    if (!tracee->session->options.check_buffers || !agent_checks__are_possible())
        return false;
    return (tracee->agent && tracee->agent->segment->guard.is_checking) ||
           agent_link__is_wanted(tracee);
}

static bool is_in_agent(const struct tracee *tracee, u64 address)
{
    const struct mapping *mapping = space__mapping_at(tracee->space, address);

    return mapping && strstr(module__path(mapping->module), AGENT_FILE_NAME);
}

static struct code_facts facts_of(struct tracee *tracee, u64 address, u32 load_bytes)
{
    const struct mapping *mapping = space__mapping_at(tracee->space, address);
    struct code_facts facts = {0};

    if (!mapping && !space__refresh(tracee->space))
        mapping = space__mapping_at(tracee->space, address);
    facts.place = space__place(tracee->space, address);
    if (!mapping)
        return facts;
    facts.has_rule = !module__unwind_rule(mapping->module, address - mapping->bias, &facts.rule);
    facts.owner = is_in_agent(tracee, address)
                      ? OWNER_RUNTIME
                      : code_owners__find(tracee->space, tracee->library, address, true);
    if (tracee->python && tracee->process->has_python) {
        facts.is_in_interpreter = python__is_interpreter(tracee->python, address);
        facts.runs_script = python__is_evaluation_loop(tracee->python, address);
    }
    if (load_bytes) {
        struct access load =
            module__access_before(mapping->module, address + load_bytes - mapping->bias);

        facts.scans = load.scans && facts.owner == OWNER_RUNTIME;
        facts.is_at_argument = load.is_at_argument;
        facts.uses_every_lane = load.uses_every_lane;
    }
    return facts;
}

static int print_stack(struct tracee *tracee, struct guard_area *area)
{
    struct fault stack = {.depth = (u32)__atomic_load_n(&area->value, __ATOMIC_RELAXED)};
    g_autoptr(GString) text = g_string_new(NULL);
    int lines;

    stack.depth = MIN(stack.depth, MIN(MAX_WALK_DEPTH, GUARD_STACK_DEPTH));
    memcpy(stack.return_addresses, area->return_addresses, stack.depth * sizeof(u64));
    lines = code_owners__print(tracee->space, &stack, area->bytes, text);
    g_strlcpy(area->text, text->str, sizeof(area->text));
    return lines;
}

static bool do_all_dispatch(const struct tracee *tracee)
{
    FOR_EACH (struct tracee, rank, tracee->job->tracees) {
        if (rank->library && !rank->exited &&
            !(rank->agent && rank->agent->segment->guard.dispatches_calls))
            return false;
    }
    return true;
}

static u64 answer(struct tracee *tracee, struct guard_area *area)
{
    u32 bytes = __atomic_load_n(&area->bytes, __ATOMIC_RELAXED);

    switch (area->question) {
    case GUARD_ASK_INSTRUCTIONS:
        return tracee->library &&
               module__decode_chunk(tracee->library, area->code, bytes, area->instructions);
    case GUARD_ASK_FACTS:
        area->facts = facts_of(tracee, area->address, bytes);
        return true;
    case GUARD_ASK_STACK:
        return print_stack(tracee, area);
    default:
        return do_all_dispatch(tracee);
    }
}

bool agent_checks__answer(struct tracee *tracee)
{
    struct guard_area *area = &tracee->agent->segment->guard;
    u32 asked;

    if (!tracee->session->options.check_buffers)
        return false;
    asked = __atomic_load_n(&area->asked, __ATOMIC_ACQUIRE);
    if (asked == area->answered)
        return false;
    area->value = answer(tracee, area);
    __atomic_store_n(&area->answered, asked, __ATOMIC_RELEASE);
    return true;
}

static bool is_sound(const struct tracee *tracee, const struct fault *fault)
{
    const char *const *names = tracee->session->catalog.names;

    return fault->kind < FAULT_KIND_COUNT && fault->depth <= MAX_WALK_DEPTH && fault->count &&
           fault->call.function < FIRST_UNLISTED_ID && fault->origin.function < FIRST_UNLISTED_ID &&
           (fault->kind >= FAULT_WATCH_READ || names[fault->origin.function]);
}

static void bound(struct buffer_coverage *coverage)
{
    coverage->unchecked_buffers = MIN(coverage->unchecked_buffers, coverage->buffers);
    coverage->unchecked_bytes = MIN(coverage->unchecked_bytes, coverage->bytes);
    coverage->watched_buffers = MIN(coverage->watched_buffers, coverage->buffers);
    coverage->watched_bytes = MIN(coverage->watched_bytes, coverage->bytes);
    coverage->compared_buffers = MIN(coverage->compared_buffers, coverage->send_buffers);
    coverage->compared_bytes = MIN(coverage->compared_bytes, coverage->send_bytes);
}

struct checker_results *agent_checks__results(struct tracee *tracee)
{
    const struct guard_area *area = tracee->agent ? &tracee->agent->segment->guard : NULL;

    if (!area || !area->is_checking)
        return NULL;

    const struct checker_results *shared = (const void *)area->results;
    struct checker_results *results = g_new0(struct checker_results, 1);
    u32 count = __atomic_load_n(&shared->faults.count, __ATOMIC_ACQUIRE);
    int limit = __builtin_ffs((int)area->limits) - 1;

    results->coverage = shared->coverage;
    if (area->limits & 1U << LIMIT_ALLOCATOR) {
        results->coverage.unchecked_buffers = results->coverage.buffers;
        results->coverage.unchecked_bytes = results->coverage.bytes;
    }
    bound(&results->coverage);
    results->coverage.watchpoint_problem =
        limit >= 0 && limit < LIMIT_COUNT ? g_intern_static_string(limits[limit]) : NULL;
    for (u32 i = 0; i < MIN(count, MAX_FAULTS); i++) {
        struct fault *fault = &results->faults.faults[results->faults.count];

        *fault = shared->faults.faults[i];
        results->faults.count += is_sound(tracee, fault);
    }
    /* The mirror has brought them otherwise. */
    for (int kind = 0; !tracee->by_agent && kind < LOSS_KIND_COUNT; kind++) {
        if (kind == LOSS_BUFFER_CALLS || kind == LOSS_BUFFER_ACCESSES ||
            kind == LOSS_BUFFER_OVERLAPS)
            tracee->process->losses[kind] = tracee->agent->segment->process.losses[kind];
    }
    return results;
}
