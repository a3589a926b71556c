"""Checks a report against the sums that a program has kept (tests/programs/agent/tally.h)."""

from collections import Counter, defaultdict
from pathlib import Path

from support.known_answers import expected_ranks, reported_peers

HEATING_CALLS = 50_000
AMOUNTS = ("count", "bytes_sent", "bytes_received")


def recorders(report):
    return [rank["recorder"] for rank in report["ranks"]]


def amounts(calls):
    return {name: tuple(call[key] for key in AMOUNTS) for name, call in calls.items()}


def add_up(entries):
    sums = defaultdict(lambda: (0, 0, 0))
    for key, numbers in entries:
        sums[key] = tuple(a + b for a, b in zip(sums[key], numbers))
    return dict(sums)


def check_rank(rank, answer, ignored, only):
    def is_wanted(name):
        return name not in ignored and (only is None or name in only)

    tallies = [
        (name, file, int(line), [*map(int, numbers)])
        for name, file, line, *numbers in answer.facts["tally"]
        if is_wanted(name)
    ]
    calls = {name: call for name, call in rank["calls"].items() if is_wanted(name)}
    assert amounts(calls) == add_up((name, numbers[:3]) for name, _, _, numbers in tallies)
    assert not [name for name, call in calls.items() if call["count_is_lower_bound"]]
    assert add_up(
        ((site["call"], Path(site["file"]).name, site["line"]), [site[key] for key in AMOUNTS])
        for site in rank["sites"]
        if is_wanted(site["call"])
    ) == add_up(((name, file, line), numbers[:3]) for name, file, line, numbers in tallies)

    sizes = Counter()
    for name, _, _, numbers in tallies:
        sizes += Counter({(name, 2**bucket // 2): n for bucket, n in enumerate(numbers[3:])})
    assert {
        (name, bucket["from"]): bucket["count"]
        for name, call in calls.items()
        for bucket in call["size_histogram"]
    } == dict(sizes)
    peers = {int(peer): (int(n), int(size)) for peer, n, size in answer.facts["messages"]}
    assert reported_peers(rank) == peers


def check_tallies(folder, report, ignored=(), only=None, lost=None):
    """The agent has recorded every rank, and all is exact."""
    answers = expected_ranks(folder)
    assert recorders(report) == ["agent"] * len(answers)
    assert (report["job"]["complete"], report["lost"]) == (True, lost or {})
    for rank, answer in zip(report["ranks"], answers):
        check_rank(rank, answer, ignored, only)
