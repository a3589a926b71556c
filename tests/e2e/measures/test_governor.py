"""The overhead budget, and the estimates that stand in for probes that are off."""


import pytest

from support.known_answers import marked_line
from support.mpis import OPEN_MPI
from support.scenarios.governor import (
    PHASES,
    check_only_the_hot_function_comes_off_and_it_comes_back,
    run_phases,
    site_at,
)
from support.tracing import PROBES_ALONE, trace_job


def test_only_the_hot_function_comes_off_and_it_comes_back(tmp_path, mpi):
    check_only_the_hot_function_comes_off_and_it_comes_back(tmp_path, mpi)


def test_exact_counts_every_call(tmp_path, mpi):
    _, rank, truth = run_phases(tmp_path, mpi, "hot=0.5", options=["--exact"])
    hot = rank["calls"]["MPI_Iprobe"]
    assert (hot["count"], hot["estimated"], rank["estimated"]) == (truth["iprobes"], False, False)


def test_a_short_burst_fits_the_allowance(tmp_path, mpi):
    _, rank, truth = run_phases(tmp_path, mpi, "hot=0.000001", options=["--overhead", "1%"])
    assert (rank["calls"]["MPI_Iprobe"]["count"], rank["estimated"]) == (truth["iprobes"], False)


@pytest.mark.parametrize(
    "phase, name, marker",
    [("copy=2", "MPI_Sendrecv", "copy"), ("sleep=2", "MPI_Reduce_local", "nap")],
)
def test_samples_find_the_time_on_and_off_the_cpu(tmp_path, mpi, phase, name, marker):
    _, rank, truth = run_phases(tmp_path, mpi, phase, options=["--mode", "sample"])
    call = rank["calls"][name]
    # MPI_Init, MPI_Finalize, and Open MPI's inner entry point to the first.
    assert rank["overhead"]["probe_hits"] == 2 + (mpi.family == "openmpi")
    assert (call["count"], call["count_is_lower_bound"], call["estimated"]) == (0, True, True)
    # Twice the 95% interval, so that chance does not fail the test.
    assert abs(call["time_ns"] - truth[name] * 1e9) < 2 * call["time_error_ns"] < 0.6e9
    # A walk that ends within the library leaves its sample with no site.
    assert {site["line"] for site in rank["sites"] if site["call"] == name} - {None} == {
        marked_line(PHASES, marker)
    }
    assert site_at(rank, marker)["time_ns"] > 0.9 * call["time_ns"]


def test_calls_in_flight_while_another_functions_probes_come_and_go(tmp_path):
    """Open MPI only: in MPICH the receiving thread starves the other of the library's lock."""
    job = trace_job(tmp_path, OPEN_MPI, 1, OPEN_MPI.build("cost/in_flight.c"), options=PROBES_ALONE)
    (rank,) = job.report["ranks"]
    receives = rank["calls"]["MPI_Recv"]
    assert rank["calls"]["MPI_Iprobe"]["estimated"] and job.report["lost"].keys() <= {"samples"}
    figures = [receives[key] for key in ("count", "untimed", "bytes_received", "estimated")]
    assert figures == [int(job.stdout), 0, 4 * int(job.stdout), False]
