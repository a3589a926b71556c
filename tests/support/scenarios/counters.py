"""A program with known numbers of page faults."""


import pytest

from support.tracing import trace_job


def check_faults_by_region_function_and_thread(folder, mpi):
    options = ["--exact", "--only", "all", "--report", "full", "-e", "Page_Faults, cs;task-clock"]
    # A run in which the kernel did not show a switch says so, and cannot have the exact figures.
    for _ in range(8):
        job = trace_job(folder, mpi, 2, mpi.build("regions/faults.c"), options=options)
        if list(job.report["lost"]) != ["counter_readings"]:
            break

    assert job.report["lost"] == {}
    for rank in job.report["ranks"]:
        faults = {path: it["counters"]["page-faults"] for path, it in rank["regions"].items()}
        whole = rank["counters"]["page-faults"]

        # Code and stacks that run for the first time add a few.
        for path, total, in_mpi in [("outer", 6000, 3000), ("outer/inner", 5000, 3000)]:
            assert total <= faults[path]["total"] <= total + 20
            assert in_mpi <= faults[path]["in_mpi"] <= in_mpi + 10
        assert 12000 <= faults["threads"]["total"] <= 12050 and faults["threads"]["in_mpi"] == 0
        assert whole["calls"]["MPI_Reduce_local"] == faults["outer"]["in_mpi"]
        assert whole["in_mpi"] == sum(whole["calls"].values())
        assert not whole["scaled"] and not whole["in_mpi_is_lower_bound"]
        resources = rank["resources"]
        assert whole["total"] == pytest.approx(resources["minor_faults"], rel=0.05)

        asleep = rank["regions"]["asleep"]
        assert asleep["counters"]["cs"]["total"] >= 50
        assert asleep["counters"]["task-clock"]["total"] < asleep["wall_ns"] / 2
    assert "Counters by region" in job.stderr and "Counters by function" in job.stderr
