/* Unwind rules. Each is kept for its whole span, so that a stack walk seldom asks the parser. */
#include <errno.h>

#include "elf/module_private.h"

#define MAX_KEPT_RULES 32768

/* The position of the first rule that ends after the address. */
static guint position_of(const GArray *rules, u64 address)
{
    guint first = 0;

    for (guint last = rules->len; first < last;) {
        guint middle = first + (last - first) / 2;

        if (g_array_index(rules, struct frame_rule, middle).span.end <= address)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

static bool fetch_rule(struct module *module, u64 address, guint position)
{
    GArray *rules = module->frame_rules;
    struct answer answer;

    module__ask(module, (struct query){.kind = ASK_FRAME_RULE, .address = address}, &answer);

    struct frame_rule *rule = answer.item_bytes ? answer.items : NULL;

    if (rule && position > 0)
        rule->span.start =
            MAX(rule->span.start, g_array_index(rules, struct frame_rule, position - 1).span.end);
    if (rule && position < rules->len)
        rule->span.end =
            MIN(rule->span.end, g_array_index(rules, struct frame_rule, position).span.start);
    if (rule)
        g_array_insert_vals(rules, position, rule, 1);
    answer__clear(&answer);
    return rule != NULL;
}

const struct frame_rule *module__frame_rule(struct module *module, u64 address)
{
    if (address == UINT64_MAX)
        return NULL;
    if (!module->frame_rules)
        module->frame_rules = g_array_new(FALSE, FALSE, sizeof(struct frame_rule));
    if (module->frame_rules->len > MAX_KEPT_RULES)
        g_array_set_size(module->frame_rules, 0);

    GArray *rules = module->frame_rules;
    guint position = position_of(rules, address);
    bool is_kept = position < rules->len &&
                   g_array_index(rules, struct frame_rule, position).span.start <= address;

    if (!is_kept && !fetch_rule(module, address, position))
        return NULL;

    const struct frame_rule *rule = &g_array_index(rules, struct frame_rule, position);

    return rule->is_known ? rule : NULL;
}

static bool is_simple(struct place place)
{
    return place.base == PLACE_UNCHANGED || (place.base == PLACE_AT_CFA && place.offset != 0);
}

int module__unwind_rule(struct module *module, u64 address, struct unwind_rule *rule)
{
    const struct frame_rule *full = module__frame_rule(module, address);

    if (full && full->is_outermost) {
        *rule = (struct unwind_rule){.base = UNWIND_END};
        return 0;
    }
    if (!full || full->cfa_is_stored || !is_simple(full->fp) || !is_simple(full->return_address))
        return -ENOENT;
    *rule = (struct unwind_rule){
        .base = full->cfa.base == PLACE_AT_SP ? UNWIND_FROM_SP : UNWIND_FROM_FP,
        .cfa_offset = full->cfa.offset,
        .fp_offset = full->fp.offset,
        .return_offset = full->return_address.offset,
    };
    return 0;
}
