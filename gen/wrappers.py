"""Writes the agent's part of the call table: the rules, and wrappers for calls that repeat."""

from table import Row


def can_repeat(row: Row) -> bool:
    """Whether its site and a few of its arguments decide all that a call of it adds up to."""
    if "often_hot" not in row.flags or row.positions.keys() & {"send_counts", "recv_counts"}:
        return False
    if row.call_class == "collective":
        return "new_request" not in row.positions
    return row.settings.get("action") in (None, "complete", "peek", "rma_sync")


def wrapper_as_c(row: Row) -> str:
    numbers = range(1, row.argument_count + 1)
    parameters = ", ".join(f"u64 a{number}" for number in numbers)
    return f"""
_Static_assert({row.id} < BINDING_SLOTS, "{row.name} needs a slot of its own");
static struct installed_hook hook_{row.name};

ALWAYS_INLINE int call_{row.name}(const u64 *args)
{{
    return ((int (*)({parameters}))hook_{row.name}.real)(
        {", ".join(f"args[{number}]" for number in numbers)});
}}

#define WRAPPER ((struct wrapper){{ \\
    {row.id}, &function_rules[{row.id}], &hook_{row.name}, call_{row.name}}})

static __attribute__((noinline)) u32 wrap_any_{row.name}(
    u64 *args, const struct entry *entry, struct repeat *repeat)
{{
    return wrap_any(WRAPPER, args, entry, repeat);
}}

static __attribute__((noinline)) u32 finish_{row.name}(
    const u64 *args, const struct entry *entry, struct recorder_thread *thread,
    struct repeat *repeat, u32 result)
{{
    return finish(WRAPPER, thread, repeat, args, entry, (struct timing){{0}}, result);
}}

static int wrap_{row.name}({parameters})
{{
    u64 args[] = {{0, {", ".join(f"a{number}" for number in numbers)}}};
    u64 kept[{row.argument_count + 1}];

    return wrap(WRAPPER, args, kept, THIS_ENTRY, wrap_any_{row.name}, finish_{row.name});
}}

#undef WRAPPER
"""


def wrappers_as_c(rules: dict[int, str], rows: list[Row]) -> str:
    repeating = [row for row in rows if can_repeat(row)]
    return (
        "/* Written by gen/generate.py from gen/calls/. */\n"
        '#include "agent/recorder/repeat_wrapper.h"\n\n'
        "const struct call_rule function_rules[MAX_FUNCTIONS] = {\n"
        + "".join(f"    [{number}] = {rule},\n" for number, rule in sorted(rules.items()))
        + "};\n"
        + "".join(map(wrapper_as_c, repeating))
        + "\nconst struct repeat_wrapper repeat_wrappers[FIRST_UNLISTED_ID] = {\n"
        + "".join(
            f"    [{row.id}] = {{(void (*)(void))wrap_{row.name}, &hook_{row.name}}},\n"
            for row in repeating
        )
        + "};\n"
    )
