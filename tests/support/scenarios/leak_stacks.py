"""The call stacks of leaked handles."""

from support.known_answers import marked_line

STACKS = "leaks/stacks.cpp"
INLINED = ("grid::Halo::duplicate", marked_line(STACKS, "inlined"))
METHOD = ("grid::Halo::prepare", marked_line(STACKS, "method"))
FIRST, SECOND = (("main", marked_line(STACKS, which)) for which in ("first", "second"))


def stacks(entries):
    return sorted(
        ([(frame["function"], frame["line"]) for frame in entry["stack"]], entry["count"])
        for entry in entries
    )
