"""The verdict on collectives that do not match: from `where`, and in the killed job's report."""

import contextlib
import json
import os
import signal

import pytest

from support.known_answers import marked_line
from support.live import background, ready_ranks, wait_until
from support.mpis import MPITRACE, only_in_longer_checks
from support.tracing import TIMEOUT_S, json_report, mpitrace

SOURCE = "life/collectives.c"
WORLD = "MPI_COMM_WORLD"
# The recorder, and each collective's name, root, communicator, mark and ranks.
HANGS = {
    "barrier": (
        "agent",
        [("MPI_Ibcast", 1, WORLD, "broadcast", [0]), ("MPI_Barrier", None, WORLD, "barrier", [1])],
    ),
    "finalize": ("probes", [("MPI_Allreduce_init", None, "copy", "started", [0])]),
    "roots": ("agent", [("MPI_Reduce", n, WORLD, "each its own root", [n]) for n in (0, 1)]),
}


@contextlib.contextmanager
def running(folder, mpi, how, *tracer, source=SOURCE):
    command = [*tracer, *mpi.launch(2, mpi.build(source), how)]
    with background(command, cwd=folder, env=mpi.environment()) as process:
        yield process, ready_ranks(folder, 2)


def run(recorder):
    return [MPITRACE, "run", "--recorder", recorder, "--interval", "0.2", "-o", "job", "--"]


def where(pid):
    result = mpitrace("where", "--duration", "0.5", "--error-exitcode", 7, "-f", "json", pid)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)[0]


def describe(collective):
    name = collective["name"] and collective["name"].replace("MPIX", "MPI")
    return name, collective["root"], collective["communicator"]["name"], collective["line"]


def check(verdict, collectives):
    assert (verdict["deadlock"], verdict["cycle"]) == (True, [0, 1]), verdict
    assert [(*describe(each), each["present"]) for each in verdict["collectives"]] == [
        (name, root, comm, marked_line(SOURCE, mark), ranks)
        for name, root, comm, mark, ranks in collectives
    ]


def hang_in(checkpoint):
    """The launcher's own checkpoint is withdrawn when the ranks come, so there may be none."""
    result = mpitrace("report", "--format", "json", checkpoint)
    return result.stdout and json.loads(result.stdout)["hang"]


def has_verdict(checkpoint):
    return (hang_in(checkpoint) or {}).get("deadlock")


@pytest.mark.parametrize("how", HANGS)
def test_where_and_the_report_agree(tmp_path, mpi, how):
    only_in_longer_checks(how != "barrier")
    if (mpi.name, how) == ("impi", "roots"):
        pytest.skip("rank 0 does not stay in its MPI_Reduce, traced or not")
    if how == "finalize" and mpi.family == "mpich" and mpi.standard < 4:
        pytest.skip("MPICH 3 has no persistent collectives")
    recorder, collectives = HANGS[how]
    with running(tmp_path, mpi, how, *run(recorder)) as (tracer, pids):
        wait_until(lambda: has_verdict(tmp_path / "job"), "the tracer has looked at both ranks", 15)
        status, job = where(pids[0])
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        text = tracer.communicate(timeout=TIMEOUT_S)[1]
    assert status == 7
    check(job, collectives)
    check(json_report(tmp_path / "job")["hang"], collectives)
    awaited = [describe(each) for each in job["ranks"][0]["calls"][0]["awaits"]]
    assert awaited == ([] if how == "roots" else [describe(job["collectives"][0])])
    for output in text, mpitrace("report", "--format", "html", tmp_path / "job").stdout:
        assert "Deadlock: ranks 0-1 can never go on." in output


def test_a_collective_begun_before_the_tracer_came(tmp_path, mpi):
    only_in_longer_checks()
    if mpi.name == "abi":
        pytest.skip("the standard ABI's entry points keep too few of their arguments")
    with running(tmp_path, mpi, "barrier") as (_, pids):
        status, job = where(pids[0])
    [awaited] = job["ranks"][0]["calls"][0]["awaits"]
    assert (job["cycle"], describe(awaited)) == ([0, 1], (None, None, WORLD, None)), job
    # Only ob1's requests show that it waits, and is not copying a long message.
    assert status == (7 if mpi.env.get("OMPI_MCA_pml") == "ob1" else 0)


def test_a_slow_reduction_is_no_deadlock(tmp_path, mpi):
    only_in_longer_checks(mpi.family == "mpich")
    with running(tmp_path, mpi, "slow", *run("agent")) as (tracer, pids):
        status, job = where(pids[0])
        (tmp_path / "end").touch()
        assert tracer.wait(TIMEOUT_S) == 0
    assert [rank["calls"][0]["name"] for rank in job["ranks"]] == ["MPI_Barrier", "MPI_Waitall"]
    assert (status, job["waiting_on_each_other"]) == (0, [])
    assert json_report(tmp_path / "job")["hang"] is None


@pytest.mark.parametrize("recorder", [None, "probes", "agent"])
@pytest.mark.parametrize(
    "how, call",
    [
        ("finalize", "MPI_Finalize"),
        ("finalize_asleep", "MPI_Finalize"),
        ("error", "MPI_Recv"),
        ("signal", "MPI_Recv"),
        ("operation", "MPI_Allreduce"),
    ],
)
def test_a_rank_in_a_callback_is_not_stuck(tmp_path, mpi, how, call, recorder):
    only_in_longer_checks((how, recorder, mpi.family) != ("finalize", "agent", "mpich"))
    if how == "operation" and mpi.family == "mpich":
        pytest.skip("some of these libraries never call the operation on rank 1")
    tracer = run(recorder) if recorder else []
    with running(tmp_path, mpi, how, *tracer, source="life/slow.c") as (process, pids):
        wait_until((tmp_path / "working").exists, "rank 1 is in its callback")
        status, job = where(pids[0])
        (tmp_path / "end").touch()
        assert process.wait(TIMEOUT_S) == 0
    assert (status, job["waiting_on_each_other"]) == (0, [])
    if recorder:
        assert [rank["calls"][0]["name"] for rank in job["ranks"]] == ["MPI_Recv", call]


def test_a_receive_of_the_programs_does_not_show_that_a_collective_waits(tmp_path, mpi):
    only_in_longer_checks()
    if mpi.name == "impi":
        pytest.skip("the job ends at once on so long a message")
    with running(tmp_path, mpi, "copy", source="life/slow.c") as (_, pids):
        wait_until((tmp_path / "working").exists, "rank 1 is about to copy")
        status, job = where(pids[0])
    assert (status, job["ranks"][1]["calls"][0]["name"]) == (0, "MPI_Scatterv")


@pytest.mark.parametrize("recorder", ["probes", "agent"])
@pytest.mark.parametrize(
    "how, cycle",
    [("cycle", [0, 1, 2]), ("allreduce", [0, 2]), ("finalize", [0, 1]), ("transfer", [])],
)
def test_every_library_gets_a_verdict_if_traced_from_the_start(tmp_path, mpi, how, cycle, recorder):
    only_in_longer_checks()
    (tmp_path / "go").touch()
    command = [*run(recorder), *mpi.launch(3, mpi.build("life/waits.c"), how)]
    with background(command, cwd=tmp_path, env=mpi.environment()):
        pids = ready_ranks(tmp_path, 3)
        wait_until(lambda: hang_in(tmp_path / "job"), "it stands still", 15)
        status, job = where(pids[0])
    assert (status, job["cycle"]) == (7 if cycle else 0, cycle), job
