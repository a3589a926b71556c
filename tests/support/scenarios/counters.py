"""A program with known numbers of page faults."""

from support.tracing import trace_job

# By region: in all, and in MPI.
FAULTS = {"outer": (6000, 3000), "outer/inner": (5000, 3000), "threads": (12000, 0)}
# Code and stacks that run for the first time add a few.
MOST_FAULTS = {"outer": (6020, 3010), "outer/inner": (5020, 3010), "threads": (12050, 0)}


def check_faults_by_region_function_and_thread(folder, mpi):
    options = ["--exact", "--only", "all", "--report", "full", "-e", "Page_Faults, cs;task-clock"]
    job = trace_job(folder, mpi, 2, mpi.build("regions/faults.c"), options=options)
    report = job.report

    check_only_hidden_switches_are_lost(report)
    for rank in report["ranks"]:
        check_nothing_is_added(rank)
        if not has_lower_bounds(rank):
            check_nothing_is_missing(rank)
    assert "Counters by region" in job.stderr and "Counters by function" in job.stderr


def faults_in(rank, path):
    return rank["regions"][path]["counters"]["page-faults"]


def has_lower_bounds(rank):
    return rank["counters"]["page-faults"]["total_is_lower_bound"]


def check_only_hidden_switches_are_lost(report):
    """The kernel may hide a switch. That rank's counters are then lower bounds, and no other's."""
    marked = sum(map(has_lower_bounds, report["ranks"]))
    assert list(report["lost"]) == (["counter_readings"] if marked else [])
    assert marked <= report["lost"].get("counter_readings", 0)
    for rank in report["ranks"]:
        for part in rank, *rank["regions"].values():
            assert {it["total_is_lower_bound"] for it in part["counters"].values()} == {
                has_lower_bounds(rank)
            }


def check_nothing_is_added(rank):
    whole, asleep = rank["counters"]["page-faults"], rank["regions"]["asleep"]
    for path, (total, in_mpi) in MOST_FAULTS.items():
        assert faults_in(rank, path)["total"] <= total and faults_in(rank, path)["in_mpi"] <= in_mpi
    assert whole["calls"].get("MPI_Reduce_local", 0) == faults_in(rank, "outer")["in_mpi"]
    assert (whole["scaled"], whole["in_mpi_is_lower_bound"]) == (False, has_lower_bounds(rank))
    assert whole["in_mpi"] == sum(whole["calls"].values())
    assert whole["total"] <= 1.05 * rank["resources"]["minor_faults"]
    assert asleep["counters"]["task-clock"]["total"] < asleep["wall_ns"] / 2


def check_nothing_is_missing(rank):
    for path, (total, in_mpi) in FAULTS.items():
        assert faults_in(rank, path)["total"] >= total and faults_in(rank, path)["in_mpi"] >= in_mpi
    assert rank["counters"]["page-faults"]["total"] >= 0.95 * rank["resources"]["minor_faults"]
    assert rank["regions"]["asleep"]["counters"]["cs"]["total"] >= 50
