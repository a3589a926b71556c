#include "buffers/checker.h"

#include "buffers/constructors.h"
#include "buffers/state.h"
#include "buffers/watches.h"
#include "mpi/calls.h"

#define MAX_ALLOCATIONS 65536

static bool is_nonblocking(const struct call_rule *rule)
{
    return rule->position[ROLE_NEW_REQUEST] || rule->transfer == TRANSFER_RMA ||
           rule->action == ACTION_SPLIT_BEGIN;
}

static bool ends_operations(const struct call_rule *rule)
{
    return rule->action == ACTION_RMA_SYNC || rule->action == ACTION_SPLIT_END ||
           rule->freed_kind == HANDLE_WIN || rule->freed_kind == HANDLE_FILE;
}

static bool constructs_type(const struct call_rule *rule)
{
    return rule->made_kind == HANDLE_DATATYPE && rule->class == CLASS_TYPE && !rule->action;
}

u8 checker__duties(unsigned function)
{
    const struct call_rule *rule = &call_table[function].rule;

    if (is_nonblocking(rule) || rule->action == ACTION_START || constructs_type(rule) ||
        rule->freed_kind == HANDLE_DATATYPE || rule->made_kind == HANDLE_MEMORY)
        return DUTY_HOLD_RETURN;
    if (windows__changes_memory(function))
        return DUTY_HOLD_RETURN;
    if (rule->freed_kind == HANDLE_WIN)
        return DUTY_NOTE_ENTRY | DUTY_HOLD_ENTRY | DUTY_NOTE_RETURN;
    if (ends_operations(rule))
        return DUTY_NOTE_RETURN;
    if (rule->freed_kind == HANDLE_MEMORY)
        return DUTY_NOTE_ENTRY | DUTY_HOLD_RETURN;
    if (rule->position[ROLE_SEND_COUNTS] || rule->position[ROLE_RECV_COUNTS] ||
        rule->action == ACTION_FINALIZE || operands__is_local_user(function))
        return DUTY_NOTE_ENTRY | DUTY_HOLD_ENTRY;
    return rule->transfer ? DUTY_NOTE_ENTRY : 0;
}

bool checker__needs(unsigned function)
{
    const struct call_rule *rule = &call_table[function].rule;

    /* Communicators' constructors tell the neighbours. */
    return checker__duties(function) || rule->made_kind == HANDLE_COMM ||
           rule->freed_kind == HANDLE_COMM || rule->action == ACTION_DIST_GRAPH_DEGREES ||
           (rule->action >= ACTION_COMPLETE && rule->action <= ACTION_REQUEST_FREE);
}

struct checker *checker__new(const struct checker_setup *setup)
{
    struct checker *checker = g_new0(struct checker, 1);

    checker->setup = *setup;
    checker->mpi = (struct mpi_process){setup->pid, &setup->process->layout};
    checker->filter = &setup->process->buffers;
    checker->types = datatypes__new(&checker->mpi);
    checker->allocations = g_hash_table_new(NULL, NULL);
    checker->operations = g_hash_table_new(NULL, NULL);
    for (int index = 0; index < INDEX_COUNT; index++)
        checker->indexes[index] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int use = 0; use < USE_COUNT; use++)
        checker->post_sites[use] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    checker->by_priority = g_sequence_new(NULL);
    checker->exposures = windows__new_list();
    checker->unflushed =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    checker->owners = g_ptr_array_new_with_free_func(g_free);
    checker->accesses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    checker->watches = watches__new();
    checker->faults = &setup->results->faults;
    checker->coverage = &setup->results->coverage;
    checker->filter->on = true;
    return checker;
}

void checker__stop(struct checker *checker)
{
    checker->filter->on = false;
    operations__end_all(checker, NULL);
    datatypes__forget_all(checker->types);
}

void checker__free(struct checker *checker)
{
    checker__stop(checker);
    datatypes__free(checker->types);
    g_hash_table_unref(checker->allocations);
    g_hash_table_unref(checker->operations);
    for (int index = 0; index < INDEX_COUNT; index++)
        g_hash_table_unref(checker->indexes[index]);
    for (int use = 0; use < USE_COUNT; use++) {
        g_hash_table_unref(checker->post_sites[use]);
        for (int class = 0; class < SPAN_CLASSES; class ++)
            g_clear_pointer(&checker->by_address[use][class], g_sequence_free);
    }
    g_sequence_free(checker->by_priority);
    g_array_unref(checker->exposures);
    g_hash_table_unref(checker->unflushed);
    g_ptr_array_unref(checker->owners);
    g_hash_table_unref(checker->accesses);
    watches__free(checker->watches);

    g_free(checker);
}

static void check_free_mem(struct checker *checker, const struct call_note *call)
{
    gpointer size = g_hash_table_lookup(checker->allocations, GSIZE_TO_POINTER(call->args[1]));
    struct fault fault = {.kind = FAULT_FREED, .call = {call->note.function, call->note.place}};

    accesses__release(checker, (struct block){(s64)call->args[1], GPOINTER_TO_SIZE(size) ?: 1},
                      &fault);
}

static void take_entry(struct checker *checker, const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;

    if (rule->action == ACTION_FINALIZE)
        operations__end_all(checker, &call->note);
    else if (rule->freed_kind == HANDLE_MEMORY)
        check_free_mem(checker, call);
    else if (rule->freed_kind == HANDLE_WIN)
        windows__take_free(checker, call);
    else
        operations__check_call(checker, call);
}

static void remember_allocation(struct checker *checker, const struct call_note *call)
{
    u64 address;

    if (g_hash_table_size(checker->allocations) < MAX_ALLOCATIONS &&
        memory__read(checker->mpi.pid, call->args[3], &address, sizeof(address)))
        g_hash_table_insert(checker->allocations, GSIZE_TO_POINTER(address),
                            GSIZE_TO_POINTER(call->args[1]));
}

static void take_return(struct checker *checker, const struct call_note *call)
{
    const struct call_rule *rule = &call_table[call->note.function].rule;

    if (is_nonblocking(rule))
        operations__post(checker, call);
    else if (ends_operations(rule))
        operations__synchronize(checker, call);
    else if (rule->class == CLASS_RMA)
        windows__take_return(checker, call);
    else if (constructs_type(rule))
        constructors__learn(checker->types, &checker->mpi, call);
    else if (rule->freed_kind == HANDLE_DATATYPE)
        datatypes__forget(checker->types, call->freed);
    else if (rule->made_kind == HANDLE_MEMORY)
        remember_allocation(checker, call);
    else if (rule->freed_kind == HANDLE_MEMORY)
        g_hash_table_remove(checker->allocations, GSIZE_TO_POINTER(call->args[1]));
}

/* After a missed call, anything may have been completed or freed. */
static void start_afresh(struct checker *checker, u32 gaps)
{
    checker->gaps = gaps;
    operations__end_all(checker, NULL);
    datatypes__forget_all(checker->types);
    g_hash_table_remove_all(checker->allocations);
}

void checker__take_note(struct checker *checker, const struct note *note)
{
    if (!checker->filter->on)
        return;
    if (note->gaps != checker->gaps)
        start_afresh(checker, note->gaps);
    switch (note->kind) {
    case NOTE_ENTRY:
        stack_lifetime__check(checker, note, NULL, 0);
        take_entry(checker, (const struct call_note *)note);
        break;
    case NOTE_RETURN:
        stack_lifetime__check(checker, note, NULL, 0);
        take_return(checker, (const struct call_note *)note);
        break;
    case NOTE_REQUEST:
        stack_lifetime__check(checker, note, NULL, 0);
        operations__act_on_request(checker, (const struct request_note *)note);
        break;
    case NOTE_ACCESS:
    case NOTE_STORM:
        break;
    default:
        accesses__take_release(checker, (const struct access_note *)note);
    }
    pending__publish(checker);
    if (note->kind == NOTE_RETURN && ((const struct call_note *)note)->unheld)
        __atomic_fetch_add(&checker->filter->unheld_posts_taken, 1, __ATOMIC_SEQ_CST);
}
