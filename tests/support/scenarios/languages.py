"""One ring program in several languages."""

import sys

import pytest

from support.known_answers import (
    count_by_line,
    line_of,
    reported_calls,
    reported_peers,
    require_fortran,
)
from support.mpis import OPEN_MPI, PROGRAMS
from support.tracing import trace_job


def call(count, sent=0, received=0):
    return {"count": count, "bytes_sent": sent, "bytes_received": received}


TRAFFIC = {
    "MPI_Irecv": call(5, received=60),
    "MPI_Isend": call(5, sent=60),
    "MPI_Waitall": call(5),
    "MPI_Allreduce": call(1, 16, 16),
    "MPI_Allgather": call(1, 20, 20),
    "MPI_Barrier": call(1),
    "MPI_Finalize": call(1),
}
CALLS = {"MPI_Init": call(1), **TRAFFIC}


def checked_ranks(folder, mpi, source, *flags):
    ranks = trace_job(folder, mpi, 2, mpi.build(source, *flags)).report["ranks"]
    assert [reported_calls(rank, CALLS) for rank in ranks] == [CALLS, CALLS]
    assert [reported_peers(rank) for rank in ranks] == [{1: (5, 60)}, {0: (5, 60)}]
    return ranks


def check_counts_and_lines(folder, mpi, name):
    if name.endswith(".F90"):
        require_fortran(mpi)
    if name.endswith(".cpp") and mpi.name == "abi":
        pytest.skip("the standard ABI has no C++ compiler wrapper")
    source = f"calls/{name}"
    sites = {(each, name, line_of(source, each)): CALLS[each]["count"] for each in CALLS}
    for rank in checked_ranks(folder, mpi, source):
        assert count_by_line(rank["sites"], "call") == sites


def check_mpi4py(folder):
    """Debian builds mpi4py on Open MPI. It loads the library late and adds set-up calls."""
    report = trace_job(folder, OPEN_MPI, 2, sys.executable, PROGRAMS / "calls/ring.py").report
    expected = {"MPI_Init_thread": call(1), **TRAFFIC}
    for rank in report["ranks"]:
        calls = reported_calls(rank, expected)
        assert {name: calls.get(name) for name in expected} == expected
    assert [reported_peers(rank) for rank in report["ranks"]] == [{1: (5, 60)}, {0: (5, 60)}]
