"""Which job a record holds and what it is called, and a job that dies in MPI_Finalize."""

from support.mpis import OPEN_MPI
from support.tracing import json_report, mpitrace, trace, trace_job

SOURCE = "life/worlds.c"


def test_the_named_file_holds_the_job_that_spawned(tmp_path):
    program = OPEN_MPI.build(SOURCE)
    # Open MPI 4 joins two worlds over TCP alone.
    env = OPEN_MPI.environment(OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo")
    job = trace(tmp_path, OPEN_MPI.launch(1, program, "parent"), env)
    assert job.report["job"]["command"] == f"{program} parent"
    assert json_report(tmp_path / "job.2.mpitrace")["job"]["command"] == f"{program} child"
    assert job.stderr.index("/job.mpitrace") < job.stderr.index("/job.2.mpitrace")


def test_a_job_of_two_commands_has_both_in_the_order_of_its_ranks(tmp_path, mpi):
    program = mpi.build(SOURCE)
    report = trace_job(tmp_path, mpi, 1, program, "z", ":", "-np", 2, program, "a").report
    assert report["job"]["command"] == f"{program} z : {program} a"
    assert [rank["command"][-1] for rank in report["ranks"]] == ["z", "a", "a"]


def test_a_leak_fails_a_job_that_dies_in_finalize(tmp_path, mpi):
    options = ("--leaks", "--error-exitcode", "42")
    job = trace_job(tmp_path, mpi, 1, mpi.build(SOURCE), "crash", options=options, status=42)
    assert "killed by signal 9 (Killed) in MPI_Finalize" in job.stderr
    assert "before MPI_Finalize" not in job.stderr
    leaks = [(leak["kind"], leak["count"], leak["proven"]) for leak in job.report["leaks"]]
    assert leaks == [("group", 1, True)]
    assert mpitrace("report", "--error-exitcode", 42, job.record).returncode == 42
