"""Attaching to a job that waits for its cue."""

import contextlib


from support.live import attached, background, ready_ranks


@contextlib.contextmanager
def steps(folder, mpi, ranks):
    command = mpi.launch(ranks, mpi.build("life/steps.c"))
    with background(command, cwd=folder, env=mpi.environment()) as job:
        yield job, ready_ranks(folder, ranks)
        (folder / "go").touch()
        (folder / "end").touch()
        assert (*job.communicate(), job.returncode) == ("done\n" * ranks, "", 0)


def check_exchanges(rank, size):
    call = rank["calls"]["MPI_Sendrecv"]
    figures = [call[key] for key in ("count", "bytes_sent", "bytes_received", "estimated")]
    assert figures == [20, 960, 960, False]
    assert rank["peers"] == [{"rank": (rank["rank"] + 1) % size, "messages": 20, "bytes": 960}]


def check_launcher_until_the_job_ends(folder, mpi):
    with steps(folder, mpi, 3) as (job, pids), attached(folder, job.pid) as tracer:
        (folder / "go").touch()
        (folder / "end").touch()
        report = tracer.wait().report
    assert [rank["pid"] for rank in report["ranks"]] == pids
    assert (report["job"]["complete"], report["job"]["size"], report["lost"]) == (False, 3, {})
    for rank in report["ranks"]:
        check_exchanges(rank, 3)
        assert (rank["saw_init"], rank["saw_finalize"], rank["estimated"]) == (False, True, False)
