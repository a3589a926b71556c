import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.known_answers import marked_line
from support.live import attached, background, ready_ranks, wait_until
from support.mpis import MPITRACE, OPEN_MPI, only_in_longer_checks
from support.pvars import await_calls
from support.tracing import json_report, mpitrace

SOURCE = "life/waits.c"
WORLD = {"name": "MPI_COMM_WORLD", "size": 3}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@contextlib.contextmanager
def waiting(folder, mpi, how, go=True, program=None, **options):
    if go:
        (folder / "go").touch()
    command = mpi.launch(3, program or mpi.build(SOURCE), how)
    with background(command, cwd=folder, env=mpi.environment(HOME=str(folder)), **options) as job:
        yield job, ready_ranks(folder, 3)


def needs_kept_arguments(mpi):
    if mpi.name == "abi":
        pytest.skip("the standard ABI's entry points keep too few of their arguments")


def where(target):
    result = mpitrace("where", "--duration", "0.5", "--format", "json", target)
    assert result.returncode == 0, result.stderr
    [job] = json.loads(result.stdout)
    return job


def waits(job):
    return [
        (call["name"], call["line"], *((op["peer"], op["tag"]) for op in call["awaits"]))
        for rank in job["ranks"]
        for call in rank["calls"]
    ]


def cycle_waits(last=(0, 42)):
    return [
        ("MPI_Recv", marked_line(SOURCE, "receiving"), (1, 40)),
        ("MPI_Ssend", marked_line(SOURCE, "sending"), (2, 41)),
        ("MPI_Waitall", marked_line(SOURCE, "waiting"), last),
    ]


def test_calls_entered_before_the_tracer_came(tmp_path, mpi):
    needs_kept_arguments(mpi)
    with waiting(tmp_path, mpi, "cycle") as (launcher, pids):
        job = where(pids[1])
        mpitrace("attach", "--duration", "0.4", "-o", tmp_path / "r.mpitrace", launcher.pid)
    # MPICH's requests do not hold the peer, so its receive could be the one for rank 1's send.
    readable = mpi.family == "openmpi"
    assert waits(job) == (cycle_waits() if readable else cycle_waits((None, None)))
    assert (job["deadlock"], job["cycle"]) == ((True, [0, 1, 2]) if readable else (False, []))
    calls = [rank["calls"][0] for rank in job["ranks"]]
    communicators = [call["awaits"][0]["communicator"] for call in calls]
    assert communicators[:2] == [{"name": None, "size": 3}, WORLD]
    assert all(call["elapsed_is_lower_bound"] for call in calls)
    opened = [rank["open_call"] for rank in json_report(tmp_path / "r.mpitrace")["ranks"]]
    assert [(call["peer"], call["tag"]) for call in opened[:2]] == [(1, 40), (2, 41)]


def test_through_another_tracer(tmp_path, mpi):
    needs_kept_arguments(mpi)
    # The others' pools include early messages that look like receives.
    provable = mpi.name in ("openmpi", "openmpi5", "mpich", "mpich34")
    with waiting(tmp_path, mpi, "cycle", go=False) as (launcher, pids):
        with attached(tmp_path, launcher.pid):
            (tmp_path / "go").touch()
            await_calls(pids, "MPI_Recv", "MPI_Ssend", "MPI_Waitall")
            job = where(launcher.pid)
            text = mpitrace("where", "--duration", "0.5", job["id"]).stdout
            top = mpitrace("top", "-d", "0.3").stdout
            os.kill(pids[2], signal.SIGSTOP)
            stopped = where(launcher.pid)
            os.kill(pids[2], signal.SIGCONT)
    assert (waits(job), job["deadlock"], stopped["deadlock"]) == (cycle_waits(), provable, False)
    assert f"rank 1 in MPI_Ssend at waits.c:{marked_line(SOURCE, 'sending')}" in text
    assert "to rank 2, tag 41, on MPI_COMM_WORLD" in text
    assert ("Deadlock: ranks 0-2 can never go on. Cycle: 0 -> 1 -> 2 -> 0." in text) == provable
    [row] = [line.split() for line in top.splitlines() if f" {pids[0]} " in line]
    queues = ["0", "0"] if mpi.family == "openmpi" else ["n/a", "n/a"]
    assert (row[0], row[3:8], row[-1]) == ("0", ["0", "0", "B", *queues], "MPI_Recv")
    assert float(row[2].strip("~%")) > 95


@pytest.mark.parametrize(
    "how, cycle, missing",
    [("barrier", [0, 2], [[2]]), ("allreduce", [0, 2], [[2]]), ("finalize", [0, 1], [])],
)
def test_deadlocks_with_collectives(tmp_path, mpi, how, cycle, missing):
    needs_kept_arguments(mpi)
    with waiting(tmp_path, mpi, how) as (launcher, _):
        job = where(launcher.pid)
    assert (job["deadlock"], job["cycle"]) == (True, cycle), job
    assert [each["missing"] for each in job["collectives"]] == missing


@pytest.mark.parametrize("how", ["late", "any", "thread", "poll", "bounce", "transfer"])
def test_a_job_that_may_go_on_is_not_deadlocked(tmp_path, mpi, how):
    with waiting(tmp_path, mpi, how) as (launcher, _):
        job = where(launcher.pid)
    assert (job["deadlock"], job["waiting_on_each_other"], len(job["ranks"])) == (False, [], 3)
    assert [each["missing"] for each in job["collectives"]] == ([[2]] if how == "late" else [])
    if how == "transfer" and mpi.name != "abi":
        first = (1, 0) if mpi.name == "impi" else (1, 40)  # which packs it all within MPI_Isend
        assert [wait[2] for wait in waits(job)] == [first, (0, 0), (0, 42)]
    if how == "any" and mpi.name != "abi":
        assert [wait[2] for wait in waits(job)] == [("any", "any"), (0, "any")]


def test_ranks_outside_mpi_show_their_stacks_and_equal_ones_are_one_group(tmp_path):
    with waiting(tmp_path, OPEN_MPI, "late", go=False) as (launcher, pids):
        with attached(tmp_path, launcher.pid):
            text = mpitrace("where", "--duration", "0.5", launcher.pid).stdout
        job = where(launcher.pid)
    line = marked_line(SOURCE, "before the start")
    assert text.splitlines()[1] == "  ranks 0-2 outside MPI (sleep):"
    assert text.count(f"waits.c:{line} in main") == 1
    for rank, pid in zip(job["ranks"], pids):
        [stack] = rank["stacks"]
        assert (stack["thread"], stack["activity"], stack["complete"]) == (pid, "sleep", True)
        assert (stack["frames"][-1]["function"], stack["frames"][-1]["line"]) == ("main", line)


def test_a_rank_that_is_still_reducing_is_not_stuck(tmp_path, mpi):
    if mpi.name == "impi":
        pytest.skip("rank 2 does not stay in its MPI_Allreduce")
    with waiting(tmp_path, mpi, "reduce", go=False) as (launcher, pids):
        with attached(tmp_path, launcher.pid):
            (tmp_path / "go").touch()
            await_calls(pids, "MPI_Recv", "MPI_Recv", "MPI_Allreduce")
            job = where(launcher.pid)
    assert [wait[0] for wait in waits(job)] == ["MPI_Recv", "MPI_Recv", "MPI_Allreduce"]
    assert (job["deadlock"], job["waiting_on_each_other"]) == (False, [])


def test_users_see_their_own_jobs_only(tmp_path):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        program, tool = (shutil.copy(file, folder) for file in (OPEN_MPI.build(SOURCE), MPITRACE))

        def as_user(*arguments, **user):
            options = {"capture_output": True, "text": True, "timeout": 60, **NOBODY, **user}
            return subprocess.run([tool, *map(str, arguments)], check=False, **options)

        with waiting(folder, OPEN_MPI, "cycle", program=program, **NOBODY) as (launcher, pids):
            assert "run this with sudo" in as_user("where", launcher.pid).stderr
            with attached(tmp_path, launcher.pid):
                assert "Deadlock: ranks 0-2" in as_user("where", launcher.pid).stdout
                assert f" {pids[0]} " in as_user("top", "-d", "0.1").stdout
                assert f" {pids[0]} " not in as_user("top", "-d", "0.1", user=65533).stdout
                assert as_user("where", launcher.pid, user=65533).returncode == 1


def test_top_on_a_terminal(tmp_path):
    def tmux(*arguments):
        command = ["tmux", "-S", tmp_path / "tmux", "-f", "/dev/null", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    with waiting(tmp_path, OPEN_MPI, "late") as (launcher, _), attached(tmp_path, launcher.pid):
        tmux("new-session", "-d", "-x", "110", "-y", "20", f"{MPITRACE} top -d 0.2")
        try:
            for text in "> ", "Current call":
                wait_until(lambda: text in tmux("capture-pane", "-p").stdout, f"it shows {text!r}")
            tmux("send-keys", "Down", "PageDown", "q")
            wait_until(lambda: tmux("has-session").returncode, "top has ended")
        finally:
            tmux("kill-server")


def test_bad_requests(tmp_path):
    assert "found no MPI rank" in mpitrace("where", "no-such-job").stderr
    assert "cannot reach a monitor" in mpitrace("top", "--socket", tmp_path / "none").stderr
    for arguments in (["where", "--duration", "1ms"], ["where", "1", "2"], ["top", "-n", "0"]):
        assert mpitrace(*arguments).returncode == 2


@pytest.mark.parametrize(
    "group, job_id",
    [("pbs_jobs.service/jobid/41.head", "41.head"), ("job_42/step_extern/user", "42")],
)
def test_a_rank_that_ssh_started_has_the_id_of_its_cgroup(tmp_path, group, job_id):
    only_in_longer_checks(job_id == "42")
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    root = f"cgroups{own}/mpitrace-test-{os.getpid()}"
    script = f"""
        mkdir cgroups; mount -t cgroup2 none cgroups && mkdir -p {root}/{group} || exit 77
        trap 'find {root} -depth -type d -delete' EXIT
        "$@"
    """
    for name in "go", "end":
        (tmp_path / name).touch()
    enter = ["sh", "-c", f'echo $$ >{root}/{group}/cgroup.procs; exec "$@"', "-"]
    job = OPEN_MPI.launch(1, *enter, OPEN_MPI.build(SOURCE), "none")
    tracer = [MPITRACE, "run", "--recorder", "agent", "-o", "job", "--"]
    command = ["unshare", "--mount", "sh", "-ec", script, "-", *tracer, *job]
    options = {"cwd": tmp_path, "env": OPEN_MPI.environment(), "timeout": 60, "check": False}
    status = subprocess.run(command, **options).returncode
    if status == 77:
        pytest.skip("needs a cgroup2 hierarchy that may be written to")
    assert (status, json_report(tmp_path / "job")["job"]["id"]) == (0, job_id)
