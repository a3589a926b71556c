"""However a job or the tracer ends, the job is unharmed and there is a report."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.known_answers import marked_line
from support.live import background, ready_ranks, state_of, wait_until, waiting_library
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.pvars import await_calls
from support.scenarios.endings import (
    check_exception_longjmp_and_swapcontext_out_of_a_call,
    check_exceptions_while_probes_come_and_go_and_the_tracer_leaves,
)
from support.tracing import json_report, trace, trace_job

ENDING = "life/ending.c"
BLOCKED = ["MPI_Recv", 0, 7, marked_line(ENDING, "blocked")]


def open_call(rank):
    return rank["open_call"] and [rank["open_call"][key] for key in ("name", "peer", "tag", "line")]


@pytest.mark.parametrize("how", ["exit", "abort", signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL])
def test_rank_that_ends_early(tmp_path, how):
    argument = how if isinstance(how, str) else int(how)
    job = trace_job(tmp_path, MPICH, 2, MPICH.build("life/ending.c"), argument, status=None)
    report = job.report
    ended, blocked = report["ranks"]
    assert job.status != 0 and not report["job"]["complete"] and "incomplete" in job.stderr
    assert open_call(blocked) == BLOCKED
    assert blocked["calls"]["MPI_Recv"]["count"] == 1
    assert (
        150e6 < blocked["calls"]["MPI_Recv"]["time_ns"] <= blocked["mpi_ns"] <= blocked["wall_ns"]
    )
    if how == "abort":
        assert ended["open_call"]["name"] == "MPI_Abort"
    else:
        expected = (3, None) if how == "exit" else (None, how)
        assert (ended["exit_status"], ended["signal"], ended["open_call"]) == (*expected, None)
    assert ended["resources"]["peak_memory_bytes"] > 1 << 20


def test_ctrl_c_on_a_hung_job(tmp_path, mpi):
    command = [MPITRACE, "run", "-o", "job.mpitrace", "--"]
    command += mpi.launch(2, mpi.build("life/ending.c"), "hang")
    with background(command, cwd=tmp_path, env=mpi.environment()) as process:
        await_calls(ready_ranks(tmp_path, 2), "MPI_Wait", "MPI_Recv")
        process.send_signal(signal.SIGINT)
        summary = process.communicate()[1]
    assert "MPI_Wait" in summary and "MPI_Recv" in summary
    assert [open_call(rank) for rank in json_report(tmp_path / "job.mpitrace")["ranks"]] == [
        ["MPI_Wait", 1, 9, marked_line(ENDING, "waiting")],
        BLOCKED,
    ]


def test_exception_longjmp_and_swapcontext_out_of_a_call(tmp_path):
    check_exception_longjmp_and_swapcontext_out_of_a_call(tmp_path)


def test_a_process_at_the_gate_goes_on_when_the_tracer_dies(tmp_path):
    script = f"echo $$; read go; exec {MPICH.build('life/brief.c')} 1"
    options = {"cwd": tmp_path, "env": MPICH.environment(), "stdin": subprocess.PIPE}
    with background([MPITRACE, "run", "--", "sh", "-c", script], **options) as tracer:
        job = int(tracer.stdout.readline())
        tracer.send_signal(signal.SIGSTOP)
        print(file=tracer.stdin, flush=True)
        wait_until(lambda: "poll" in Path(f"/proc/{job}/wchan").read_text(), "the job waits")
        tracer.kill()
        wait_until(lambda: state_of(job) in (None, "Z"), "the job has ended")


def test_rank_that_forks_and_then_runs_another_program(tmp_path):
    script = (
        "import os; from mpi4py import MPI; MPI.COMM_SELF.Barrier();"
        "os.system('echo child'); MPI.COMM_SELF.Barrier(); os.execv('/bin/echo', ['echo', 'new'])"
    )
    job = trace(tmp_path, [sys.executable, "-c", script], OPEN_MPI.environment())
    (rank,) = job.report["ranks"]
    assert (job.stdout, rank["calls"]["MPI_Barrier"]["count"]) == ("child\nnew\n", 2)
    assert "A rank ran another program; its figures end there." in job.report["notes"]


def test_exceptions_while_probes_come_and_go_and_the_tracer_leaves(tmp_path):
    check_exceptions_while_probes_come_and_go_and_the_tracer_leaves(tmp_path)


def test_exception_caught_within_a_callback_is_no_leak(tmp_path):
    program = OPEN_MPI.build("life/throwing.cpp")
    options = ["--leaks", "--error-exitcode", "3"]
    report = trace_job(tmp_path, OPEN_MPI, 1, program, "within", options=options).report
    assert (report["leaks"], report["ranks"][0]["handles"]["communicator"]["tracked"]) == (
        [],
        True,
    )


def test_job_does_not_wait_for_ever_for_a_stopped_tracer(tmp_path):
    script = f"echo ready; read go; {MPICH.build('life/brief.c')} 1; echo $?"
    options = {"cwd": tmp_path, "env": MPICH.environment(), "stdin": subprocess.PIPE}
    with background([MPITRACE, "run", "--", "sh", "-c", script], **options) as tracer:
        tracer.stdout.readline()
        tracer.send_signal(signal.SIGSTOP)
        print(file=tracer.stdin, flush=True)
        assert tracer.stdout.readline() == "0\n"
        tracer.send_signal(signal.SIGCONT)
        assert tracer.wait(60) == 0


def test_signal_to_the_process_group_arrives_once(tmp_path):
    script = (
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [15]); print(flush=True);"
        "signal.sigwait([15]); print(signal.sigtimedwait([15], 0.5))"
    )
    command = [MPITRACE, "run", "--", sys.executable, "-c", script]
    with background(command, cwd=tmp_path, start_new_session=True) as tracer:
        tracer.stdout.readline()
        os.killpg(tracer.pid, signal.SIGTERM)
        assert (tracer.communicate()[0], tracer.returncode) == ("None\n", 0)


def test_child_that_initializes_mpi_after_a_fork(tmp_path):
    script = (
        "import ctypes, os, sys, mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI\n"
        "if os.fork(): os.wait()\n"
        "else: ctypes.CDLL(sys.argv[1]); MPI.Init(); MPI.COMM_WORLD.Barrier(); MPI.Finalize()"
    )
    command = [sys.executable, "-c", script, waiting_library(tmp_path)]
    report = trace(tmp_path, command, OPEN_MPI.environment()).report
    assert (report["job"]["complete"], report["ranks"][0]["calls"]["MPI_Barrier"]["count"]) == (
        True,
        1,
    )
