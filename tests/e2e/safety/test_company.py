"""The job is unharmed beside other tools, and whatever else is done to it or to the tracer."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.known_answers import marked_line
from support.leftovers import MARK, probed_files, wait_until_none_is_marked
from support.live import attached, background, ready_ranks, state_of, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.scenarios.confinement import check_seccomp_filter_and_a_fork_inside_a_call
from support.tracing import TIMEOUT_S, json_report, trace, trace_job


def test_exception_from_a_call_that_began_under_a_tracer(tmp_path):
    env = {**os.environ, MARK: str(tmp_path)}
    command = OPEN_MPI.launch(1, OPEN_MPI.build("life/late_throw.cpp"), 5)

    def enter(number):
        (tmp_path / f"enter.{number}").touch()
        ready_ranks(tmp_path, number + 1)

    def leave(number, text=""):
        (tmp_path / "next").write_text(text)
        (tmp_path / "next").rename(tmp_path / f"leave.{number}")
        return job.stdout.readline()

    with background(command, cwd=tmp_path, env=OPEN_MPI.environment()) as job:
        (pid,) = ready_ranks(tmp_path, 1)
        for number, ending in (1, signal.SIGINT), (2, signal.SIGKILL):
            with attached(tmp_path, pid, env=env) as tracer:
                enter(number)
                tracer.process.send_signal(ending)
                wait_until_none_is_marked(tmp_path)
            assert (probed_files(pid), leave(number)) == (set(), "caught\n")

        with attached(tmp_path, pid, env=env) as tracer:
            enter(3)
            tracer.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(tracer.process.pid) == "T", "the tracer is stopped")
            assert leave(3) == "caught\n"
            tracer.process.send_signal(signal.SIGCONT)
            tracer.interrupt()

        # The tracer that leaves must not take the exit from the one that stays.
        with attached(tmp_path, pid) as staying:
            for number, text, outcome in (4, "return", "returned\n"), (5, "", "caught\n"):
                with attached(tmp_path, pid, env=env, name="other.mpitrace") as leaving:
                    enter(number)
                    leaving.process.kill()
                    wait_until_none_is_marked(tmp_path)
                assert leave(number, text) == outcome
            call = staying.wait().report["ranks"][0]["calls"]["MPI_Comm_call_errhandler"]
        assert (call["count"], call["untimed"], job.wait(TIMEOUT_S)) == (2, 1, 0)


def test_seccomp_filter_and_a_fork_inside_a_call(tmp_path):
    check_seccomp_filter_and_a_fork_inside_a_call(tmp_path)


def test_library_and_program_replaced_on_disk(tmp_path):
    library = Path(f"/usr/lib/{os.uname().machine}-linux-gnu/libmpich.so.12")
    files = [shutil.copy(file, tmp_path) for file in (library, MPICH.build("life/steps.c"))]
    command = [MPITRACE, "run", "--exact", "-o", "job.mpitrace", "--", *MPICH.launch(2, files[1])]
    env = MPICH.environment(LD_LIBRARY_PATH=str(tmp_path))
    with background(command, cwd=tmp_path, env=env) as job:
        pids = ready_ranks(tmp_path, 2)
        for file in files:
            os.rename(shutil.copy("/bin/true", tmp_path / "new"), file)
        with attached(tmp_path, *pids) as tracer:
            (tmp_path / "go").touch()
            (tmp_path / "end").touch()
            reports = [tracer.wait().report]
        assert (job.communicate(timeout=TIMEOUT_S)[0], job.returncode) == ("done\n" * 2, 0)
    for report in reports + [json_report(tmp_path / "job.mpitrace")]:
        assert report["job"]["library_path"] == files[0]
        for rank in report["ranks"]:
            (site,) = [site for site in rank["sites"] if site["call"] == "MPI_Sendrecv"]
            assert (site["count"], Path(site["file"]).name) == (20, "steps.c")
            assert rank["calls"]["MPI_Sendrecv"]["bytes_sent"] == 960


def test_pmpi_tool(tmp_path, mpi):
    tool = mpi.build("life/pmpi_tool.c", "-shared", "-fPIC")
    job = trace_job(tmp_path, mpi, 2, "env", f"LD_PRELOAD={tool}", mpi.build("life/brief.c"), 3)
    assert job.stdout == "the tool saw 3 barriers\n" * 2
    for rank in job.report["ranks"]:
        (site,) = [site for site in rank["sites"] if site["call"] == "MPI_Barrier"]
        assert (site["count"], site["line"]) == (3, marked_line("life/brief.c", "barrier"))


def gdb(*commands):
    return ["gdb", "-nx", "-q", "-batch", *(word for text in commands for word in ("-ex", text))]


def test_gdb_attaches_to_a_traced_rank(tmp_path):
    command = [MPITRACE, "run", "--exact", "-o", "job.mpitrace", "--", MPICH.build("life/steps.c")]
    with background(command, cwd=tmp_path, env=MPICH.environment()) as job:
        (pid,) = ready_ranks(tmp_path, 1)
        session = gdb("break exchange", "shell touch go", "continue", "next 3", "continue", "bt")
        result = subprocess.run(
            [*session, "-p", str(pid)], cwd=tmp_path, capture_output=True, text=True, timeout=60
        )
        assert result.stdout.count("hit Breakpoint 1") == 2, result.stderr
        (tmp_path / "end").touch()
        assert (job.communicate(timeout=TIMEOUT_S)[0], job.returncode) == ("done\n", 0)
    (rank,) = json_report(tmp_path / "job.mpitrace")["ranks"]
    assert rank["calls"]["MPI_Sendrecv"]["count"] == 20


def test_gdb_starts_the_rank(tmp_path):
    is_traced = f"{MPITRACE} pvar read $pid mpitrace_calls_count"
    await_tracer = f"pipe info proc | read _ pid; until {is_traced}; do sleep 0.01; done"
    commands = gdb("break main", "run", await_tracer, "continue")
    command = [*commands, "--args", MPICH.build("life/brief.c"), 3]
    job = trace(tmp_path, command, MPICH.environment())
    assert "exited normally" in job.stdout and "SIGSTOP" not in job.stdout
    assert job.report["ranks"][0]["calls"]["MPI_Barrier"]["count"] == 3


def test_a_held_rank_on_the_same_cpu_does_not_keep_another_from_its_probes(tmp_path):
    if subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True).returncode:
        pytest.skip("real-time scheduling is not allowed here")
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run = [*one_cpu, MPITRACE, "run", "-o"]
    env = MPICH.environment()
    held = [*run, "held.mpitrace", "--", MPICH.build("life/late_init.c")]
    other = [*run, "other.mpitrace", "--", MPICH.build("life/brief.c"), 3]
    with background(held, cwd=tmp_path, env=env) as silent_tracer:
        (pid,) = ready_ranks(tmp_path, 1)
        silent_tracer.send_signal(signal.SIGSTOP)
        (tmp_path / "init").touch()
        with background(other, cwd=tmp_path, env=env) as tracer:
            # It cannot exit yet: closing a link waits for every held thread on the node.
            wait_until((tmp_path / "other.mpitrace").exists, "the other job has its record")
            assert state_of(pid) == "R", "the hold had to run out first"
            silent_tracer.send_signal(signal.SIGCONT)
            assert tracer.wait(TIMEOUT_S) == 0
        assert silent_tracer.wait(TIMEOUT_S) == 0
    assert json_report(tmp_path / "other.mpitrace")["job"]["complete"]
