"""No return address is replaced, no process is signalled, and a probe is only where it is borne."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support.leftovers import probed_files
from support.live import attached, background, ready_ranks
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.nodes import cluster
from support.scenarios.harm import (
    TRANSLATED,
    VALGRIND,
    check_any_way_out_of_a_call,
    check_markers_under_a_translator,
    check_no_process_notices_a_stop_or_a_signal,
    compiled,
    counts,
)
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace

KERNELS = {"recent": "", "classic": "uprobe_multi", "oldest": "uprobe_multi,bpf_loop"}
BRIEF = {"MPI_Init": 1, "MPI_Barrier": 3, "MPI_Bcast": 1, "MPI_Finalize": 1}


@pytest.fixture(params=KERNELS)
def any_kernel(request, monkeypatch):
    monkeypatch.setenv("MPITRACE_WITHOUT", KERNELS[request.param])


def test_any_way_out_of_a_call(tmp_path, any_kernel):
    check_any_way_out_of_a_call(tmp_path)


def test_a_call_that_was_left_is_not_open(tmp_path):
    command = OPEN_MPI.launch(1, OPEN_MPI.build("life/late_throw.cpp"), 2)
    with background(command, cwd=tmp_path, env=OPEN_MPI.environment()) as job:
        (pid,) = ready_ranks(tmp_path, 1)
        with attached(tmp_path, pid) as tracer:
            for name in ("enter.1", "leave.1"):
                (tmp_path / name).touch()
            assert job.stdout.readline() == "caught\n"
            (rank,) = tracer.interrupt().report["ranks"]
    call = rank["calls"]["MPI_Comm_call_errhandler"]
    assert (call["count"], call["untimed"], rank["open_call"]) == (1, 1, None)


def test_no_process_notices_a_stop_or_a_signal(tmp_path, any_kernel):
    check_no_process_notices_a_stop_or_a_signal(tmp_path)


@pytest.mark.parametrize(
    "parent",
    [
        lambda job: ["script", "-qec", shlex.join(job), "/dev/null"],
        lambda job: ["runuser", "-u", "root", "--", *job],
        lambda job: ["env", "-i", *(f"{k}={v}" for k, v in MPICH.env.items()), *job],
    ],
    ids=["script", "runuser", "empty environment"],
)
def test_a_rank_below_any_parent_is_seen_from_its_start(tmp_path, parent):
    command = parent([str(MPICH.build("life/brief.c")), "3"])
    assert counts(trace(tmp_path, command, MPICH.environment()).report["ranks"][0]) == BRIEF


@pytest.mark.parametrize("options", [["--exact"], ["--mode", "sample"]], ids=" ".join)
def test_a_translated_rank_gets_no_probe_and_the_report_says_why(tmp_path, options):
    brief = [MPICH.build("life/brief.c"), "3"]
    command = [*MPICH.launch(1, *brief), ":", "-np", "1", *VALGRIND, *brief]
    report = trace(tmp_path, command, MPICH.environment(), options).report
    assert ([rank["rank"] for rank in report["ranks"]], report["job"]["complete"]) == ([0], False)
    assert sum(TRANSLATED in note for note in report["notes"]) == 1


def test_markers_under_a_translator(tmp_path, any_kernel):
    check_markers_under_a_translator(tmp_path)


def test_a_program_that_is_run_by_its_loader_is_not_taken_for_translated(tmp_path):
    (loader,) = Path("/lib64").glob("ld-linux*")
    command = [loader, MPICH.build("life/steps.c")]
    with background(command, cwd=tmp_path, env=MPICH.environment()):
        with attached(tmp_path, *ready_ranks(tmp_path, 1)) as tracer:
            (tmp_path / "go").touch()
            ready_ranks(tmp_path, 2)
            assert counts(tracer.interrupt().report["ranks"][0]) == {"MPI_Sendrecv": 20}


def test_no_tracer_harms_a_translated_job(tmp_path, any_kernel):
    """It is attached to, and runs beside a traced job."""
    ours = tmp_path / "ours"
    ours.mkdir()
    steps, env = MPICH.build("life/steps.c"), MPICH.environment()
    traced = [MPITRACE, "run", "--", *MPICH.launch(3, steps)]
    with background(traced, cwd=ours, env=env):
        ready_ranks(ours, 3)
        with background([*VALGRIND, steps], cwd=tmp_path, env=env) as job:
            (pid,) = ready_ranks(tmp_path, 1)
            refusal = mpitrace("attach", pid, cwd=tmp_path)
            assert (refusal.returncode, TRANSLATED in refusal.stderr) == (1, True)
            assert "libmpich" not in probed_files(pid)
            for name in ("go", "end"):
                (tmp_path / name).touch()
            assert (job.communicate(timeout=TIMEOUT_S)[0], job.returncode) == ("done\n", 0)


def test_another_job_has_no_probe_and_costs_ours_nothing(tmp_path):
    """The other is hot in a function that both call."""
    ours = tmp_path / "ours"
    ours.mkdir()
    env = OPEN_MPI.environment(OMPI_MCA_mpi_yield_when_idle="1")
    command = [MPITRACE, "run", "-o", "job.mpitrace", "--"]
    with background(
        command + OPEN_MPI.launch(10, OPEN_MPI.build("life/steps.c")), cwd=ours, env=env
    ) as tracer:
        pids = ready_ranks(ours, 10)
        busy = OPEN_MPI.launch(2, OPEN_MPI.build("life/busy.cpp"))
        with background(busy, cwd=tmp_path, env=env):
            assert [probed_files(pid) for pid in ready_ranks(tmp_path, 2)] == [set()] * 2
            for name in ("go", "end"):
                (ours / name).touch()
            assert tracer.wait(TIMEOUT_S) == 0
    report = json_report(ours / "job.mpitrace")
    assert ([rank["pid"] for rank in report["ranks"]], report["lost"]) == (pids, {})
    for rank in report["ranks"]:
        call = rank["calls"]["MPI_Sendrecv"]
        assert (call["count"], call["bytes_sent"], rank["estimated"]) == (20, 960, False)


@pytest.mark.parametrize("way", ["NAMED", "COMPOSED"])
def test_a_function_that_is_only_looked_up_is_counted_or_the_report_says_so(
    tmp_path, any_kernel, way
):
    program = MPICH.build("harm/looking_up.c", f"-D{way}")
    report = trace(tmp_path, [program], MPICH.environment()).report
    is_doubted = any("dlsym" in note for note in report["notes"])
    barriers = counts(report["ranks"][0]).get("MPI_Barrier")
    assert is_doubted == bool(os.environ["MPITRACE_WITHOUT"])
    assert barriers == (None if is_doubted and way == "COMPOSED" else 1)


@pytest.mark.parametrize("function", ["MPI_Sendrecv", "MPI_Type_free"])
def test_a_debuggers_breakpoint_fires_and_outlives_the_tracer(tmp_path, mpi, function):
    with background([mpi.build("life/steps.c")], cwd=tmp_path, env=mpi.environment()) as job:
        (pid,) = ready_ranks(tmp_path, 1)
        with attached(tmp_path, pid) as tracer:
            end_tracer = (
                f"kill -INT {tracer.process.pid}; until test -e {tracer.record}; do :; done"
            )
            commands = [f"break {function}", "shell touch go end", "continue", "bt"]
            commands += [f"shell {end_tracer}; sleep 0.3", "delete", "detach"]
            gdb = ["gdb", "-nx", "-q", "-batch", *(w for c in commands for w in ("-ex", c))]
            session = subprocess.run(
                [*gdb, "-p", str(pid)], cwd=tmp_path, capture_output=True, text=True, timeout=60
            )
            tracer.wait()
        assert "Breakpoint 1, " in session.stdout and " in main " in session.stdout, session.stdout
        assert (job.communicate(timeout=TIMEOUT_S)[0], job.returncode) == ("done\n", 0)


def test_a_library_whose_memory_is_not_understood_is_counted_without_holds(tmp_path, any_kernel):
    compiled(tmp_path, "libvendor.so", "harm/disguised.c", "-DLIBRARY", "-shared", "-fPIC")
    program = compiled(tmp_path, "app", "harm/disguised.c", "./libvendor.so")
    with background([program], cwd=tmp_path):
        with attached(tmp_path, *ready_ranks(tmp_path, 1)) as tracer:
            (tmp_path / "go").touch()
            (rank,) = tracer.wait().report["ranks"]
    assert counts(rank) == {"MPI_Barrier": 500, "MPI_Finalize": 1}
    assert rank["saw_finalize"] and rank["overhead"]["delay_ns"] is None


def test_holds_that_recur_are_reported_and_bounded(tmp_path):
    job = trace(tmp_path, [MPICH.build("harm/remapping.c")], MPICH.environment(), options=())
    (rank,) = job.report["ranks"]
    # A second of holds is free of the budget, which then has its allowance and 3% of 3 s.
    assert 1.0e9 < rank["overhead"]["cost_ns"] < 1.5e9


def test_reading_counters_at_each_switch_is_reported_and_budgeted(tmp_path):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*one_cpu, MPICH.build("harm/switches.c")]
    exact = trace(tmp_path, [*command, 300], MPICH.environment(), ["--exact", "-e", "cs"])
    (rank,) = exact.report["ranks"]
    assert rank["counters"]["cs"]["total"] >= int(exact.stdout)
    assert rank["overhead"]["cost_ns"] > 100 * rank["counters"]["cs"]["total"]
    report = trace(tmp_path, [*command, 3000], MPICH.environment(), ["-e", "cs"]).report
    assert report["lost"]["counter_budget"] == 1
    assert report["overhead"]["cost_ns"] < 0.2e9 + 0.03 * report["job"]["wall_ns"]


def test_the_monitor_spares_a_translated_job_and_keeps_a_quiet_one_exact():
    with cluster() as make_node:
        node = make_node()
        steps, env = node.share(MPICH.build("life/steps.c")), MPICH.environment()
        places = [node.workplace(name) for name in ("quiet", "translated")]
        monitor = node.monitor("--listen", "0")
        node.start([node.share(MPICH.build("cost/phases.c")), "hot=60"], env=env)
        jobs = [
            node.start([*prefix, steps], cwd=place, env=env)
            for prefix, place in zip([[], VALGRIND], places)
        ]
        monitor.await_health("processes", 2)
        for job, place in reversed([*zip(jobs, places)]):
            ready_ranks(place, 1)
            for name in ("go", "end"):
                (place / name).touch()
            assert (job.communicate(timeout=TIMEOUT_S)[0], job.returncode) == ("done\n", 0)
        monitor.await_health("saved_records_total", 1)
        (report,) = [r for r in map(json_report, monitor.files()) if r["ranks"][0]["saw_finalize"]]
    assert (counts(report["ranks"][0])["MPI_Sendrecv"], report["ranks"][0]["estimated"]) == (
        20,
        False,
    )
