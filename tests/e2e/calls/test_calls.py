"""Counts, bytes, peers and sites equal what each program in tests/programs/calls/ says."""

import pytest
from known_answers import count_by_line, expected_ranks, reported_calls, reported_peers

from support.tracing import trace, trace_job

RANKS = {
    "p2p": 2,
    "completion": 2,
    "ignored_status": 2,
    "persistent": 2,
    "collectives": 3,
    "in_place": 3,
    "intercomm": 3,
    "neighbors": 3,
    "unknown_degree": 2,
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
    report = trace_job(folder, mpi, ranks, mpi.build(f"calls/{name}.c", *flags)).report
    check(folder, report, ranks)
    # That program exists to withhold a size, which counts as a loss.
    assert name == "unknown_degree" or report["lost"] == {}


@pytest.mark.parametrize("name", RANKS)
def test_family(tmp_path, mpi, name):
    run_and_check(tmp_path, mpi, name, RANKS[name])


@pytest.mark.parametrize("name", ["large_counts", "collectives", "in_place", "neighbors"])
def test_large_count_forms(tmp_path, mpi, name):
    if mpi.family == "openmpi":
        pytest.skip("Open MPI 4 and 5 have no large-count forms")
    run_and_check(tmp_path, mpi, name, RANKS.get(name, 2), "-DLARGE_COUNTS")


def test_session_without_init(tmp_path, mpi):
    if mpi.name == "openmpi":
        pytest.skip("Open MPI 4 has no sessions")
    run_and_check(tmp_path, mpi, "sessions", 2)


def test_calls_of_a_romio_plugin_are_not_counted(tmp_path, mpi):
    if mpi.family != "openmpi":
        pytest.skip("ROMIO is MPICH's only MPI-IO, so test_family covers it")
    command = mpi.launch(2, mpi.build("calls/io.c"))
    check(tmp_path, trace(tmp_path, command, mpi.environment(OMPI_MCA_io="^ompio")).report, 2)
