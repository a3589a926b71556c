"""A job with hot and quiet phases, under the overhead budget."""

from support.known_answers import marked_line
from support.tracing import PROBES_ALONE, mpitrace, trace_job

PHASES = "cost/phases.c"


def run_phases(folder, mpi, *phases, options=()):
    options = (*PROBES_ALONE, *options)
    job = trace_job(folder, mpi, 1, mpi.build("cost/phases.c"), *phases, options=options)
    truth = {name: float(value) for name, value in map(str.split, job.stdout.splitlines())}
    return job, job.report["ranks"][0], truth


def site_at(rank, marker):
    (site,) = [site for site in rank["sites"] if site["line"] == marked_line(PHASES, marker)]
    return site


def check_only_the_hot_function_comes_off_and_it_comes_back(folder, mpi):
    job, rank, truth = run_phases(folder, mpi, "hot=1.5", "quiet=2.5")
    hot, other = rank["calls"]["MPI_Iprobe"], rank["calls"]["MPI_Barrier"]
    assert hot["estimated"] and hot["count_is_lower_bound"] and hot["time_error_ns"] > 0
    assert 0 < hot["count"] < truth["iprobes"]
    assert (other["count"], other["estimated"], other["untimed"]) == (truth["barriers"], False, 0)
    assert site_at(rank, "last")["count"] == 7
    assert site_at(rank, "poll")["time_ns"] > 1e9
    text = mpitrace("report", job.record).stdout
    assert "--exact" in text and "~" in text
