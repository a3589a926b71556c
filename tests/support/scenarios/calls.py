"""The programs in tests/programs/calls/, against what each says of itself."""

import pytest

from support.known_answers import count_by_line, expected_ranks, reported_calls, reported_peers
from support.tracing import trace_job

RANKS = {
    "p2p": 2,
    "completion": 2,
    "ignored_status": 2,
    "persistent": 2,
    "collectives": 3,
    "in_place": 3,
    "intercomm": 3,
    "neighbors": 3,
    "plain_graph": 2,
    "datatypes": 2,
    "peers": 4,
    "rma": 2,
    "io": 2,
    "threads": 2,
    "callbacks": 2,
}


def check(folder, report, ranks):
    expected = expected_ranks(folder)
    assert [rank["rank"] for rank in report["ranks"]] == list(range(ranks))
    assert len(expected) == ranks
    for rank, answer in zip(report["ranks"], expected):
        calls = answer.calls
        assert reported_calls(rank, calls) == calls, f"rank {rank['rank']}"
        assert reported_peers(rank) == answer.peers, f"rank {rank['rank']}"
        assert count_by_line(rank["sites"], "call") == answer.sites, f"rank {rank['rank']}"
        assert not any(call["estimated"] for call in rank["calls"].values())
    assert report["job"]["complete"]


def run_and_check(folder, mpi, name, ranks, *flags):
    if mpi.name == "mvapich" and name in ("neighbors", "plain_graph"):
        pytest.skip("MVAPICH 4.1 hangs in MPI_Dist_graph_create, traced or not")
    report = trace_job(folder, mpi, ranks, mpi.build(f"calls/{name}.c", *flags)).report
    check(folder, report, ranks)
    assert report["lost"] == {}


def check_family(folder, mpi, name):
    run_and_check(folder, mpi, name, RANKS[name])
