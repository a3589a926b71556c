"""Ordinary users' jobs of unusual kinds under a monitor, and users who get in each other's way."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import pytest

from support.known_answers import require_fortran
from support.live import once_traced, ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE, PROGRAMS, build_static
from support.nodes import ALICE, BOB, cluster
from support.scenarios.monitor import counts
from support.tracing import TIMEOUT_S, json_report


@pytest.fixture
def node():
    with cluster() as make_node:
        yield make_node()


def where(node, user, *arguments):
    command = [node.share(MPITRACE), "where", "--duration", "0.5", "--format", "json", *arguments]
    return json.loads(node.run(command, user).stdout)


def test_statically_linked_mpi(node):
    program, home = build_static("monitor/stages.c", node.folder), node.workplace("home", ALICE)
    monitor = node.monitor("--listen", "0")
    command = MPICH.launch(2, *once_traced(node.folder, program, 3, "go"))
    job = node.start(command, ALICE, home, env=MPICH.environment())
    pids = ready_ranks(home, 2)
    assert [[rank["pid"] for rank in each["ranks"]] for each in where(node, ALICE)] == [pids]
    (home / "go").touch()
    assert job.wait(TIMEOUT_S) == 0
    monitor.await_health("saved_records_total", 1)
    report = json_report(*monitor.files())
    assert report["job"]["library_path"] == str(program)
    assert (counts(report), counts(report, "MPI_Init")) == ([6, 6], [1, 1])
    assert report["job"]["complete"]


def test_where_on_a_fortran_job(node, mpi):
    require_fortran(mpi)
    source = "life/cycle_fortran.f90"
    program, home = node.share(mpi.build(source)), node.workplace("home", ALICE)
    lines = (PROGRAMS / source).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "call MPI_Recv" in text)
    node.monitor()
    node.start(
        mpi.launch(2, *once_traced(node.folder, program)), ALICE, home, env=mpi.environment()
    )
    ready_ranks(home, 2)
    [job] = where(node, ALICE)
    assert [
        (call["name"], call["line"], op["peer"], op["tag"], op["communicator"]["name"])
        for rank in job["ranks"]
        for call in rank["calls"]
        for op in call["awaits"]
    ] == [("MPI_Recv", line, peer, 7, "MPI_COMM_WORLD") for peer in (1, 0)]
    assert (job["deadlock"], job["cycle"]) == (True, [0, 1])


def test_a_job_is_found_though_anothers_short_processes_overflow_its_cpus_records(node):
    program, home = node.share(MPICH.build("monitor/hoard.c")), node.workplace("home", ALICE)
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    monitor = node.monitor("--listen", "0")
    monitor.await_health("scanning", 0)
    os.kill(monitor.pid, signal.SIGSTOP)
    node.run([*pinned, "sh", "-c", "for i in $(seq 300); do /bin/true; done"], BOB)
    node.start([*pinned, program, 0], ALICE, home, env=MPICH.environment())
    ready_ranks(home, 1)
    os.kill(monitor.pid, signal.SIGCONT)

    def is_found():
        node.run([*pinned, "true"], BOB)  # the kernel tells of a loss with its next record
        return monitor.health("processes")

    wait_until(is_found, "her job is found")
    assert monitor.health("scans_total") == 1, "it took a search of all processes"


def test_one_user_cannot_join_or_crowd_out_anothers_job(node):
    tool, library = node.share(MPITRACE), node.folder / "libmpivendor.so"
    flags = ["-O2", "-DLIBRARY", "-shared", "-fPIC", "-o", library]
    subprocess.run(["gcc", PROGRAMS / "life/other_vendor.c", *flags], check=True)
    source = "int MPI_Init(), pause(); int main() { MPI_Init(); return pause(); }"
    compiler = ["gcc", "-xc", "-", "-xnone", library, "-o", node.folder / "hold"]
    subprocess.run(compiler, input=source, text=True, check=True)
    monitor = node.monitor("--listen", "0", "--max-user-share", "60")

    def start(user, script):
        node.start(["sh", "-c", f"{script} wait"], user)

    def as_rank(number):
        return f"PMI_RANK={number} PMI_SIZE=2 PMI_JOBID=1 PBS_JOBID=5 ./hold &"

    start(BOB, as_rank(1) + "./hold &" * 130)
    monitor.await_health("processes", 131)
    start(ALICE, as_rank(0))
    wait_until(lambda: monitor.values("job_ranks", user=ALICE) == [1], "her job is on the page")
    assert (len(monitor.values("job_ranks")), monitor.health("omitted_ranks")) == (128, 4)
    jobs = [(job["user"], len(job["ranks"])) for job in where(node, 0, "5")]
    assert jobs == [(str(ALICE), 1), (str(BOB), 1)]

    # Listeners that are named like a tracer's, and never accept.
    with contextlib.ExitStack() as stack:
        for number in range(10):
            name = f"\0mpitrace/{node.folder.name}/{number}"
            listener, caller = (stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in "ab")
            listener.bind(name)
            listener.listen(0)
            caller.connect(name)
        assert " 1/2 " in node.run([tool, "top", "--interval", "0.1"], ALICE).stdout
