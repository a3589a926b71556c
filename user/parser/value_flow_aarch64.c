/* Values are not followed through this processor's code, so arguments stay unknown. */
#include "parser/arch.h"
#include "parser/value_state.h"

const struct convention convention = {.sp = 1};

bool arch__apply(struct code code G_GNUC_UNUSED, struct value_state *state G_GNUC_UNUSED)
{
    return false;
}
