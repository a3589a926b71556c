#include "agent/recorder/hooks.h"

#include <link.h>

#include "agent/recorder/hook_table.h"
#include "agent/recorder/markers.h"
#include "agent/recorder/rebinding.h"

#define INDEX_SLOTS 8192
/* After the error code, a Fortran function has the lengths of its texts. */
#define FORTRAN_EXTRA_ARGUMENTS 4

/* The loader's lock, or there being one thread, protects these. */
static struct installed_hook *by_address[INDEX_SLOTS];
static u32 stubs_used, listed, lists_seen;
static struct rebinding rebinding = {.lowest = ~0ULL};
static unsigned long long unloads_seen;

static struct installed_hook **slot_for(u64 address)
{
    u32 slot = address * 0x9e3779b97f4a7c15ULL >> 40;

    while (by_address[slot % INDEX_SLOTS] && by_address[slot % INDEX_SLOTS]->real != address)
        slot++;
    return &by_address[slot % INDEX_SLOTS];
}

static u64 wrapper_of(u64 address)
{
    const struct installed_hook *hook = *slot_for(address);

    return hook && hook->is_listed ? hook->wrapper : 0;
}

static struct installed_hook *new_hook(const struct hook *listed_hook)
{
    static const struct repeat_wrapper none;
    const struct repeat_wrapper *own =
        listed_hook->function < FIRST_UNLISTED_ID ? &repeat_wrappers[listed_hook->function] : &none;

    if (own->hook && !own->hook->real && listed_hook->kind == HOOK_C) {
        own->hook->wrapper = (u64)own->wrapper;
        return own->hook;
    }
    if (stubs_used == MAX_HOOKS)
        return NULL;
    installed_hooks[stubs_used].wrapper = (u64)hook_stubs[stubs_used];
    return &installed_hooks[stubs_used++];
}

static bool add(const struct hook *listed_hook)
{
    struct installed_hook **slot = slot_for(listed_hook->address), *hook;
    u32 function = listed_hook->function % MAX_FUNCTIONS;
    const struct call_rule *rule = &function_rules[function];

    /* A wrapper of one function's own must not serve another that has come to its address. */
    hook = *slot && (*slot)->listed_function == function ? *slot : new_hook(listed_hook);
    if (!hook)
        return false;
    hook->real = listed_hook->address;
    hook->is_fortran = listed_hook->kind == HOOK_FORTRAN;
    hook->is_uncounted = listed_hook->kind == HOOK_UNCOUNTED;
    hook->argument_count = rule->argument_count + hook->is_fortran * FORTRAN_EXTRA_ARGUMENTS;
    if (function >= FIRST_UNLISTED_ID || hook->argument_count > AGENT_CALL_ARGUMENTS)
        hook->argument_count = AGENT_CALL_ARGUMENTS;
    hook->function = function;
    hook->is_listed = true;
    hook->listed_function = function;
    *slot = hook;
    if (hook->real < rebinding.lowest)
        rebinding.lowest = hook->real;
    if (hook->real > rebinding.highest)
        rebinding.highest = hook->real;
    return true;
}

static int count_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = object->dlpi_subs;
    return true;
}

static void start_list(bool stops_counting)
{
    for (u32 slot = 0; listed && slot < INDEX_SLOTS; slot++) {
        if (by_address[slot])
            by_address[slot]->is_listed = false;
        if (by_address[slot] && stops_counting)
            by_address[slot]->function = 0;
    }
    listed = 0;
}

void hooks__forget(void)
{
    start_list(true);
    lists_seen = 0;
}

bool hooks__install(const struct rank_segment *segment)
{
    u32 count = __atomic_load_n(&segment->orders.hook_count, __ATOMIC_ACQUIRE);
    unsigned long long unloads = 0;
    bool has_news, is_whole = true;

    if (lists_seen != segment->orders.hook_lists)
        start_list(false);
    lists_seen = segment->orders.hook_lists;
    /* A library that is loaded again where it was has its own symbols back. */
    dl_iterate_phdr(count_unloads, &unloads);
    has_news = unloads != unloads_seen && !segment->process.began_init;
    unloads_seen = unloads;
    for (; listed < count && listed < MAX_HOOKS; listed++) {
        const struct hook *hook = &segment->hooks[listed];

        if (hook->kind != HOOK_MARKER_POINTER)
            is_whole &= add(hook);
        else
            *(typeof(mpitrace_agent_mark) **)hook->address = mpitrace_agent_mark;
        has_news |= hook->kind != HOOK_MARKER_POINTER;
    }
    rebinding.replacement = wrapper_of;
    return (!has_news || rebinding__apply(&rebinding)) && is_whole;
}
