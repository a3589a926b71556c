"""Calls that are left other than by returning."""

from support.live import attached, background, ready_ranks
from support.mpis import OPEN_MPI
from support.tracing import trace_job


def check_exception_longjmp_and_swapcontext_out_of_a_call(folder):
    job = trace_job(folder, OPEN_MPI, 1, OPEN_MPI.build("life/escapes.cpp"))
    assert job.stdout == "thrown\njumped\nreturned\n"
    (rank,) = job.report["ranks"]
    escaped, barriers = (
        rank["calls"][f"MPI_{name}"] for name in ("Comm_call_errhandler", "Barrier")
    )
    assert (escaped["count"], escaped["untimed"]) == (3, 3)
    assert (barriers["count"], barriers["untimed"]) == (4, 0)
    outside = ("MPI_Init", "MPI_Finalize")
    assert rank["mpi_ns"] == sum(c["time_ns"] for n, c in rank["calls"].items() if n not in outside)


def check_exceptions_while_probes_come_and_go_and_the_tracer_leaves(folder):
    command = OPEN_MPI.launch(1, OPEN_MPI.build("life/throwing.cpp"), "out")
    with background(command, cwd=folder, env=OPEN_MPI.environment()) as job:
        ready_ranks(folder, 1)
        for options in (["--duration", "1.5"], ["--exact", "--duration", "0.2"]):
            with attached(folder, *options, job.pid) as tracer:
                (rank,) = tracer.wait().report["ranks"]
            sends = rank["calls"]["MPI_Send"]
            # Under --exact too, the attach can find the rank in a send, which then goes uncounted.
            assert sends["count"] > 0 and (sends["count_is_lower_bound"] or "--exact" in options)
        (folder / "end").touch()
        assert (job.communicate()[0], job.returncode) == ("done\n", 0)
