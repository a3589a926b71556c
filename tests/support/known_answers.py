"""Adds up what test programs say a tracer must report (tests/programs/expect.h)."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.mpis import PROGRAMS

UNKNOWN_BYTES = -1


@dataclass
class Rank:
    facts: dict = field(default_factory=lambda: defaultdict(list))  # first word: the other words

    @property
    def calls(self):
        by_name = defaultdict(list)
        for name, _, _, *amounts in self.facts["call"]:
            by_name[name].append([int(amount) for amount in amounts])
        return {name: call_totals(*zip(*amounts)) for name, amounts in by_name.items()}

    @property
    def sites(self):
        return Counter((name, file, int(line)) for name, file, line, *_ in self.facts["call"])

    @property
    def peers(self):
        sizes = defaultdict(list)
        for peer, size in self.facts["message"]:
            sizes[int(peer)].append(int(size))
        return {peer: (len(each), sum(each)) for peer, each in sizes.items()}


def call_totals(sent, received, unseen):
    totals = {"count": len(sent), "bytes_sent": sum(sent), "bytes_received": sum(received)}
    if UNKNOWN_BYTES in sent:
        totals.update(bytes_sent=None, bytes_received=None)
    elif any(unseen):
        totals.update(
            bytes_received=None, bytes_received_seen=sum(received), bytes_posted_unseen=sum(unseen)
        )
    return totals


def expected_ranks(folder):
    ranks = {}
    for path in folder.glob("expected.*"):
        rank = Rank()
        for line in path.read_text().splitlines():
            fact, *words = line.split()
            rank.facts[fact].append(words)
        ranks[int(rank.facts["rank"][0][0])] = rank
    return [ranks[number] for number in range(len(ranks))]


def reported_calls(rank, expected):
    """A rank's calls from the JSON report, cut down to the fields that `expected` has."""
    return {
        name: {key: call.get(key, "absent") for key in expected.get(name, ["count"])}
        for name, call in rank["calls"].items()
    }


def reported_peers(rank):
    return {peer["rank"]: (peer["messages"], peer["bytes"]) for peer in rank["peers"]}


def count_by_line(entries, *keys):
    """Sums the counts of sites, leaks or findings by the given keys, file name and line."""
    counts = Counter()
    for entry in entries:
        place = (Path(entry["file"] or "").name, entry["line"])
        counts[(*(entry[key] for key in keys), *place)] += entry["count"]
    return counts


def line_of(source, call):
    """The number of the one line of tests/programs/SOURCE that makes the call."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if f"{call}(" in line]
    return number


def marked_line(source, comment):
    """The number of the one line of tests/programs/SOURCE that has the comment."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line]
    return number


def nonsense_program(mpi):
    if mpi.name in ("mpich5", "impi"):
        pytest.skip("it corrupts its heap on these arguments, traced or not")
    return mpi.build("life/nonsense.c")


def require_fortran(mpi, modules=False):
    if mpi.name == "abi":
        pytest.skip("the standard ABI's library has no Fortran binding")
    if modules and not mpi.has_modules:
        pytest.skip("this MPI has no mpi_f08 module that Debian 12's gfortran can read")
