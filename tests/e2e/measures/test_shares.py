"""The share of time in MPI is the job's own: without the probes' cost, and with threads once."""

import statistics

import pytest

from support.mpis import OPEN_MPI
from support.tracing import PROBES_ALONE, mpitrace, trace_job

EVERY_CALL = ["--exact", "--only", "all"]


def median_ns(histogram):
    """The start of its bucket."""
    return statistics.median(
        ns for bucket in histogram for ns in [bucket["from"]] * bucket["count"]
    )


def test_the_probes_cost_is_a_part_of_its_own(tmp_path):
    program = OPEN_MPI.build("bench/paced.c")
    options = ["--exact", *PROBES_ALONE]
    job = trace_job(tmp_path, OPEN_MPI, 1, program, 100_000, 1000, 0, options=options)
    (rank,) = job.report["ranks"]
    call, cost_ns = rank["calls"]["MPI_Send"], job.report["overhead"]["probe_cost_ns"]
    assert call["count"] == 100_000
    # Left in, a third of the cost or more would be in every call.
    assert median_ns(call["latency_histogram"]) < cost_ns / 5
    assert 0.5 < rank["tracing_ns"] / (100_000 * cost_ns) < 2
    share = rank["mpi_ns"] / (rank["wall_ns"] - rank["tracing_ns"])
    assert job.report["job"]["mpi_share"] == pytest.approx(share, abs=1e-4)
    assert "small_messages" not in [advice["rule"] for advice in job.report["advice"]]
    assert "In probes   ~" in job.stderr and "In MPI      ~" in job.stderr


@pytest.mark.parametrize("way, calls", [("turns", 3), ("together", 9), ("progress", 3)])
def test_a_rank_is_in_mpi_while_any_working_thread_is(tmp_path, way, calls):
    program = OPEN_MPI.build("analysis/threads_inside.c", "-pthread")
    job = trace_job(tmp_path, OPEN_MPI, 1, program, way, options=EVERY_CALL)
    (rank,) = job.report["ranks"]
    stays = rank["calls"]["MPI_Comm_call_errhandler"]
    assert rank["mpi_ns"] == pytest.approx(int(job.stdout), rel=0.05)
    assert (stays["count"], stays["time_ns"] >= calls * 99e6) == (calls, True)
    has_progress = way == "progress"
    waited_ns = rank["calls"]["MPI_Recv"]["time_ns"] if has_progress else 0
    assert rank["progress_ns"] == waited_ns
    assert ("progress thread" in mpitrace("report", job.record).stdout) == has_progress
    assert "late_sender" not in [advice["rule"] for advice in job.report["advice"]]
