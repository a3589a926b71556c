"""A hot job moves from the probes to the agent, and every figure stays exact."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.batches import trace_each
from support.known_answers import count_by_line, marked_line, reported_peers, require_fortran
from support.live import background, ready_ranks, wait_until
from support.mpis import BUILD, MPICH, MPITRACE, OPEN_MPI, PROGRAMS
from support.pvars import read
from support.scenarios.tallies import (
    AMOUNTS,
    HEATING_CALLS,
    add_up,
    amounts,
    check_tallies,
    recorders,
)
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace, trace_job

HOT, HUNG = "agent/hot.c", "agent/hung.c"
CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")


def trace_hot(folder, mpi, *options):
    return trace_job(folder, mpi, 2, mpi.build(HOT), options=options).report


def check_regions(rank):
    def echoes(count):
        return {"MPI_Sendrecv": (count, count, count)}

    found = {
        path: (region["entries"], amounts(region["calls"]))
        for path, region in rank["regions"].items()
    }
    for _, calls in found.values():
        calls.pop("MPI_Pcontrol", None)
    ping_pong = {"MPI_Send": (2500, 20000, 0), "MPI_Recv": (2500, 0, 20000)}
    assert found == {
        "span": (1, {**ping_pong, "MPI_Ssend": (HEATING_CALLS, 0, 0)}),
        "seldom": (200, echoes(400)),
        "seldom/inner": (200, echoes(200)),
        "often": (400, echoes(800)),
        "often/inner": (400, echoes(400)),
        "worker": (2, {"MPI_Send": (6000, 0, 0), **echoes(600)}),
    }
    assert not any(region["partial"] or region["unclosed"] for region in rank["regions"].values())
    assert rank["tags"]["step"]["count"] == 600


def check_epochs(rank):
    calls = amounts(rank["calls"])
    del calls["MPI_Init_thread"], calls["MPI_Finalize"]
    parts = [(n, call) for epoch in rank["epochs"] for n, call in epoch["calls"].items()]
    assert add_up((name, [call[key] for key in AMOUNTS]) for name, call in parts) == calls
    for name in "wall_ns", "mpi_ns":
        assert sum(epoch[name] for epoch in rank["epochs"]) == rank[name]


def test_hot_loops(tmp_path, mpi):
    report = trace_hot(tmp_path, mpi, "--interval", "10ms")
    check_tallies(tmp_path, report)
    for rank in report["ranks"]:
        check_regions(rank)
        check_epochs(rank)
        requests = rank["handles"]["request"]
        posts = ("MPI_Irecv", "MPI_Isend", "MPI_Issend", "MPI_Ibarrier", "MPI_Recv_init")
        made = sum(rank["calls"][name]["count"] for name in posts)
        assert (requests["made"], requests["live"]) == (made, 1)
    analysis = report["analysis"]
    (wildcard,) = [wait for wait in analysis["waits"] if wait["line"] == marked_line(HOT, "any")]
    assert (wildcard["count"], {sender["rank"] for sender in wildcard["senders"]}) == (601, {0, 1})
    meetings = {each["call"]: each for each in analysis["collectives"]}
    for name in "MPI_Bcast", "MPI_Allreduce", "MPI_Scatter":
        assert meetings[name]["count"] == 1200
    splits = [comm for comm in analysis["communicators"] if comm["made_by"] == "MPI_Comm_split"]
    # Each round has two sends and two receives.
    assert sorted(comm["calls"] for comm in splits) == [4 * rounds for rounds in range(600, 604)]


def test_exact_times_and_leaks_of_a_polling_code(tmp_path, mpi):
    report = trace_hot(tmp_path, mpi, "--exact", "--leaks", "--pcontrol", "ipm")
    check_tallies(tmp_path, report)
    leak = ("request", "MPI_Irecv", "hot.c", marked_line(HOT, "leaked"))
    assert (count_by_line(report["leaks"], "kind", "call"), report["findings"]) == ({leak: 2}, [])
    for rank in report["ranks"]:
        assert {kind: each["live"] for kind, each in rank["handles"].items() if each["live"]} == {
            "request": 1
        }
        for name, call in rank["calls"].items():
            timed = sum(bucket["count"] for bucket in call["latency_histogram"])
            assert (timed, call["estimated"]) == (call["count"], False), name


def test_stacks(tmp_path):
    report = trace_hot(tmp_path, OPEN_MPI, "--stack-depth", "2")
    check_tallies(tmp_path, report)
    sites = [site for site in report["ranks"][0]["sites"] if site["call"] == "MPI_Sendrecv"]
    callers = add_up((site["stack"][1]["function"], [site["count"]]) for site in sites)
    expected = {"vary_sizes": 3000, "mark_regions": 1800, "work": 1800}
    assert callers == {name: (count,) for name, count in expected.items()}


def test_a_handle_is_reused_after_a_call_that_is_not_counted(tmp_path, mpi):
    only = ["MPI_Send", "MPI_Ssend", "MPI_Sendrecv", "MPI_Isend", "MPI_Issend"]
    report = trace_hot(tmp_path, mpi, "--only", ",".join(only))
    check_tallies(tmp_path, report, only=only)
    assert set(report["ranks"][0]["calls"]) == {*only, "MPI_Init_thread", "MPI_Finalize"}


RING = {
    "MPI_Irecv": (20000, 0, 240000),
    "MPI_Test": (20000, 0, 0),
    "MPI_Send": (20000, 240000, 0),
    "MPI_Wait": (20000, 0, 0),
}


def check_ring(report):
    (rank,) = report["ranks"]
    assert (rank["recorder"], reported_peers(rank)) == ("agent", {0: (20000, 240000)})
    assert {name: amounts(rank["calls"])[name] for name in RING} == RING
    return rank


def test_fortran(tmp_path, mpi):
    require_fortran(mpi, modules=True)
    sources = [BUILD / "include/mpitrace.f90", PROGRAMS / "agent/hot_fortran.F90"]
    bindings = ["MPIF_H", "USE_MPI_F08"]
    for name in bindings:
        build = [mpi.compilers["fortran"], "-O2", "-g", f"-D{name}", *sources, "-o", f"{name}.x"]
        subprocess.run(build, check=True, cwd=tmp_path, env=mpi.environment())
    commands = {name: mpi.launch(1, tmp_path / f"{name}.x") for name in bindings}
    for job in trace_each(tmp_path, commands, mpi.environment()).values():
        rank = check_ring(job.report)
        region = rank["regions"]["send"]
        assert (region["entries"], amounts(region["calls"])) == (
            20000,
            {"MPI_Send": RING["MPI_Send"]},
        )
        assert {site["file"] for site in rank["sites"]} == {str(sources[1])}
        counts = [site["count"] for site in rank["sites"] if site["call"] == "MPI_Ssend"]
        assert sorted(counts) == [5000, 20000]
        assert [rank["handles"]["request"][field] for field in ("made", "live")] == [23000, 0]


def test_mpi4py(tmp_path):
    command = [sys.executable, PROGRAMS / "agent/hot.py"]
    check_ring(trace_job(tmp_path, OPEN_MPI, 1, *command, options=()).report)


def test_one_long_call_among_millions(tmp_path):
    program = MPICH.build("agent/long_call.c")
    job = trace(tmp_path, [program], MPICH.environment(), ["--overhead", "0.1"])
    report = job.report
    check_tallies(tmp_path, report)
    call = report["ranks"][0]["calls"]["MPI_Sendrecv"]
    least_ns, most_ns = map(int, job.stdout.split())
    assert call["estimated"] == (CLOCK_SOURCE.read_text().strip() in ("tsc", "arch_sys_counter"))
    assert call["time_ns"] >= call["max_ns"] >= 0.99 * least_ns
    # On a busy machine, another call can be longer still.
    assert any(
        bucket["from"] <= 1.01 * most_ns and bucket["to"] > 0.99 * least_ns
        for bucket in call["latency_histogram"]
    )


def test_a_quiet_job_stays_with_the_probes(tmp_path):
    job = trace_job(tmp_path, MPICH, 2, MPICH.build("calls/ring_c.c"), options=())
    assert recorders(job.report) == ["probes"] * 2


def check_hung(report):
    assert recorders(report) == ["agent"] * 2
    exchange = {"MPI_Send": (1000, 4000, 0), "MPI_Recv": (1001, 0, 4000)}
    for rank in report["ranks"]:
        peer, call = 1 - rank["rank"], rank["open_call"]
        assert amounts(rank["calls"]) == {
            "MPI_Init_thread": (1, 0, 0),
            "MPI_Ssend": (HEATING_CALLS, 0, 0),
            **exchange,
        }
        assert amounts(rank["regions"]["exchange"]["calls"]) == exchange
        assert reported_peers(rank) == {peer: (1000, 4000)}
        assert (call["line"], call["peer"], call["tag"]) == (marked_line(HUNG, "hangs"), peer, 1000)


@pytest.mark.parametrize(
    "mpi, recorder", [(OPEN_MPI, "auto"), (MPICH, "agent")], ids=["auto", "agent"]
)
def test_ranks_that_hang_in_a_hot_call_and_are_killed(tmp_path, mpi, recorder):
    record = tmp_path / "job.mpitrace"
    options = ["--recorder", recorder, "--interval", "50ms", "-o", record]
    command = [MPITRACE, "run", *options, "--", *mpi.launch(2, mpi.build(HUNG))]

    def hanging_checkpoint():
        """The launcher's own, from before there were ranks, may be withdrawn at any moment."""
        report = json.loads(mpitrace("report", "--format", "json", record).stdout or "{}")
        tags = [(rank["open_call"] or {}).get("tag") for rank in report.get("ranks", [])]
        return tags == [1000, 1000]

    with background(command, cwd=tmp_path, env=mpi.environment()) as run:
        pids = ready_ranks(tmp_path, 2)
        wait_until(hanging_checkpoint, "a checkpoint has both ranks in their last call")
        values = read(pids[0], "mpitrace_*")
        where = mpitrace("where", "--format", "json", "--duration", "0.5", pids[0])
        top = mpitrace("top", "-d", "0.1").stdout
        check_hung(json_report(record))
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        run.communicate(timeout=TIMEOUT_S)
    report = json_report(record)
    check_hung(report)
    assert not report["job"]["complete"]

    assert values["mpitrace_calls_count"] == {
        "MPI_Init_thread": 1,
        "MPI_Ssend": HEATING_CALLS,
        "MPI_Send": 1000,
        "MPI_Recv": 1001,
    }
    current = [values[f"mpitrace_current_{name}"] for name in ("call", "peer", "tag")]
    assert current == ["MPI_Recv", 1, 1000]
    assert where.returncode == 0, where.stderr
    (job,) = json.loads(where.stdout)
    assert [
        (call["name"], call["line"], *((op["peer"], op["tag"]) for op in call["awaits"]))
        for rank in job["ranks"]
        for call in rank["calls"]
    ] == [("MPI_Recv", marked_line(HUNG, "hangs"), (peer, 1000)) for peer in (1, 0)]
    assert (job["deadlock"], job["cycle"]) == (True, [0, 1])
    (row,) = [line.split() for line in top.splitlines() if f" {pids[0]} " in line]
    assert row[-1] == "MPI_Recv"


def test_a_hot_job_outlives_its_tracer(tmp_path):
    program = MPICH.build("agent/heated.c", "-DPAUSES")
    command = [MPITRACE, "run", "--trace", "--", "sh", "-c", f"{program}; echo $?"]
    with background(command, cwd=tmp_path, env=MPICH.environment()) as run:
        ready_ranks(tmp_path, 1)
        run.kill()
        run.wait(TIMEOUT_S)
        (tmp_path / "go").touch()
        assert run.stdout.read() == "0\n"


def test_threads_that_wait_side_by_side_in_repeats_count_once(tmp_path):
    program = OPEN_MPI.build("agent/side_by_side.c")
    job = trace_job(tmp_path, OPEN_MPI, 2, program, options=["--recorder", "agent"])
    rank = job.report["ranks"][0]
    assert (rank["calls"]["MPI_Recv"]["count"], rank["estimated"]) == (50, False)
    assert rank["mpi_ns"] == pytest.approx(int(job.stdout), rel=0.1)
