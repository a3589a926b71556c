#include "capture/kernel/catalog.h"

#include "mpi/calls.h"

static struct call_rule pair_rule(const struct pair_function *function, enum role role)
{
    struct call_rule rule = {
        .flags = CALL_NO_ERROR_CODE,
        .pair_flags = PAIR_FUNCTION | (function->by_value ? PAIR_BY_VALUE : 0),
        .argument_count = function->position == RESULT_POSITION ? 0 : function->position,
    };

    rule.position[role] = function->position;
    return rule;
}

void catalog__init(struct catalog *catalog, struct kernel *kernel,
                   const struct capture_options *options)
{
    catalog->rules = kernel->rules;
    for (unsigned id = 0; id < FIRST_UNLISTED_ID; id++) {
        catalog->names[id] = g_intern_static_string(call_table[id].name);
        kernel->rules[id] = call_table[id].rule;
    }
    for (unsigned i = 0; i < options->pair_count; i++) {
        unsigned make = FIRST_PAIR_FUNCTION + 2 * i;

        catalog->names[make] = options->pairs[i].make.name;
        kernel->rules[make] = pair_rule(&options->pairs[i].make, ROLE_MADE);
        kernel->rules[make].made_kind = HANDLE_PAIR + i;
        catalog->names[make + 1] = options->pairs[i].free.name;
        kernel->rules[make + 1] = pair_rule(&options->pairs[i].free, ROLE_FREED);
        kernel->rules[make + 1].freed_kind = HANDLE_PAIR + i;
    }
}

unsigned catalog__id(struct catalog *catalog, const char *name)
{
    unsigned listed = calls__find(name);

    if (listed)
        return listed;
    for (unsigned id = FIRST_UNLISTED_ID; id < FIRST_PAIR_FUNCTION; id++) {
        if (!catalog->names[id])
            catalog->names[id] = name;
        if (catalog->names[id] == name)
            return id;
    }
    return 0;
}
