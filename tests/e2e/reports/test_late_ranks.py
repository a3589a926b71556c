"""A planted cause of lateness comes first in the advice, with its time within a tenth."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.known_answers import marked_line
from support.live import background, once_traced
from support.mpis import MPITRACE, OPEN_MPI
from support.nodes import ALICE, BOB, cluster
from support.tracing import json_report, mpitrace, trace

SOURCE = "profile/causes.c"
CPUS = sorted(os.sched_getaffinity(0))
SPIN = ["taskset", "-c", CPUS[-1], "sha1sum", "/dev/zero"]

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="two ranks need two cores to behave well")


def program():
    return OPEN_MPI.build(SOURCE, "-fopenmp")


def on_own_cores(*command):
    """Rank 1 has the last CPU."""
    first, second = (["taskset", "-c", str(cpu), *map(str, command)] for cpu in (CPUS[0], CPUS[-1]))
    return [*OPEN_MPI.launcher, "--bind-to", "none", "-np", "1", *first, ":", "-np", "1", *second]


def run(folder, command):
    """The job, and the time that the program planted."""
    job = trace(folder, command, OPEN_MPI.environment(OMP_WAIT_POLICY="passive"), options=())
    return job, int(job.stdout)


def stacks(record):
    """Microseconds by folded stack."""
    lines = mpitrace("report", "--format", "folded", record).stdout.splitlines()
    return {stack: int(time) for stack, _, time in (line.rpartition(" ") for line in lines)}


@pytest.mark.parametrize(
    "planted, ranks, kind, function",
    [
        ("frame", 2, "computation", "extra_work"),
        ("file", 2, "file_io", "write_checkpoint"),
        ("serial", 2, "serial_section", "extra_work"),
        ("pipeline", 4, "computation", "extra_work"),
    ],
)
def test_a_planted_cause(tmp_path, planted, ranks, kind, function):
    job, planted_ns = run(tmp_path, OPEN_MPI.launch(ranks, program(), planted))
    first = job.report["advice"][0]
    cause = first["cause"]
    assert (cause["kind"], cause["function"], cause["rank"]) == (kind, function, ranks - 1)
    # Writing is timed by the wall clock, which also runs while the rank waits for a core.
    waited_ns = job.report["ranks"][-1]["resources"]["cpu_wait_ns"] if planted == "file" else 0
    assert 0.9 * (planted_ns - waited_ns) <= cause["time_ns"] <= 1.1 * planted_ns
    assert (cause["peers_time_ns"], first["ranks"]) == (0, [ranks - 1])
    assert f"rank {ranks - 1} spends" in first["title"] and function in first["title"]
    assert cause["chain"] == ([3, 2, 1, 0] if planted == "pipeline" else [])
    assert cause["path"] == (str(tmp_path / "checkpoint") if planted == "file" else None)
    if planted == "frame":
        assert cause["line"] == marked_line(SOURCE, "extra work")
        callers = [frame["function"] for frame in cause["stack"]]
        assert callers == ["extra_work", "large_frame", "step", "main"]
        heaviest = sorted(stacks(job.record).items(), key=lambda item: -item[1])[:2]
        assert {stack for stack, _ in heaviest} == {
            "main;step;large_frame;extra_work;burn",
            "main;step;reduce;MPI_Allreduce",
        }


def test_the_time_asleep_leaves_out_the_work_beside_it(tmp_path):
    job, slept_ns = run(tmp_path, OPEN_MPI.launch(2, program(), "mixed", 12))
    (cause,) = (a["cause"] for a in job.report["advice"] if a["cause"] and a["cause"]["function"])
    assert (cause["kind"], cause["function"], cause["peers_time_ns"]) == (
        "sleep",
        "work_and_nap",
        0,
    )
    assert cause["line"] == marked_line(SOURCE, "sleep after work")
    assert cause["time_ns"] == pytest.approx(slept_ns, rel=0.25)


def test_a_record_opens_however_many_frames_are_inlined(tmp_path):
    job, _ = run(tmp_path, OPEN_MPI.launch(1, program(), "deep", 3))
    found = stacks(job.record)
    heaviest = max((stack for stack in found if "[" not in stack), key=found.get).split(";")
    assert heaviest[:7] == ["main", "step", "descend", "outer", "upper", "middle", "inner"]
    # The innermost inlined frame has room only if no sample has gone below it.
    assert (heaviest.count("descend"), heaviest.count("extra_work")) == (111, 1)


def test_a_foreign_process_on_one_core(tmp_path):
    with background(SPIN) as spinner:
        report = run(tmp_path, on_own_cores(program(), "none", 60))[0].report
    cause = report["advice"][0]["cause"]
    assert (cause["kind"], cause["rank"]) == ("core", 1)
    assert (cause["process"], cause["pid"]) == ("sha1sum", spinner.pid)
    waited_ns = report["ranks"][1]["resources"]["cpu_wait_ns"]
    assert cause["time_ns"] == pytest.approx(waited_ns, rel=0.1)


def test_a_balanced_job_has_no_late_rank(tmp_path):
    report = run(tmp_path, OPEN_MPI.launch(2, program(), "balanced", 15))[0].report
    # The machine may have other work, and then it is right to name that.
    assert {advice["rule"] for advice in report["advice"] if advice["cause"]} <= {"shared_cores"}


def test_each_wait_has_its_cause_and_stack(tmp_path):
    job, slept_ns = run(tmp_path, OPEN_MPI.launch(2, program(), "waits", 12))

    def time_ns(function, cause):
        start, end = f"main;step;{function};", f";[{cause}]"
        found = stacks(job.record).items()
        return 1000 * sum(
            us for stack, us in found if stack.startswith(start) and stack.endswith(end)
        )

    assert time_ns("nap", "sleep") == pytest.approx(slept_ns, rel=0.25)
    assert time_ns("wait_for_lock", "lock") == pytest.approx(slept_ns, rel=0.25)
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", tmp_path], text=True).strip()
    assert (time_ns("touch_pages", "page fault") > 0) == (kind != "tmpfs")


@pytest.fixture
def node():
    with cluster() as make_node:
        yield make_node()


def run_as_alice(node, command, *options):
    folder = node.workplace("home", ALICE)
    command = [node.share(MPITRACE), "run", "-o", "job.mpitrace", *options, "--", *command]
    result = node.run(command, ALICE, folder, env=OPEN_MPI.environment())
    return json_report(folder / "job.mpitrace"), int(result.stdout)


def test_without_root(node):
    with open("/proc/sys/kernel/perf_event_paranoid") as setting:
        if int(setting.read()) > 2:
            pytest.skip("this kernel allows a user no perf events")
    report, planted_ns = run_as_alice(node, OPEN_MPI.launch(2, node.share(program()), "compute"))
    cause = report["advice"][0]["cause"]
    assert (cause["kind"], cause["function"], cause["rank"]) == ("computation", "extra_work", 1)
    assert cause["time_ns"] == pytest.approx(planted_ns, rel=0.1)
    found = stacks(node.folder / "home" / "job.mpitrace")
    assert found["main;step;reduce;MPI_Allreduce"] * 1000 > 0.8 * planted_ns


@pytest.mark.parametrize("owner, name", [(ALICE, "sha1sum"), (BOB, None)], ids=["own", "anothers"])
@pytest.mark.parametrize("with_monitor", [False, True], ids=["alone", "monitor"])
def test_a_user_is_told_only_of_their_own_processes(node, owner, name, with_monitor):
    command = [node.share(program()), "none", 40]
    if with_monitor:
        node.monitor()
        command = once_traced(node.folder, *command)
    node.start(SPIN, owner)
    report, _ = run_as_alice(node, on_own_cores(*command))
    rival = report["profile"]["rivals"][0]
    assert (rival["name"], rival["pid"] is None) == (name, name is None)


def test_lammps_agrees_with_its_own_timers(tmp_path):
    """Its balance example, at rest in one rank's half of a larger box, and with no balancing."""
    script = Path("/usr/share/lammps/examples/balance/in.balance").read_text()
    script = re.sub(r"(?m)^(fix +10|comm_style|thermo_style).*", "", script)
    (tmp_path / "in").write_text(re.sub(r"(?m)^run.*", "run 4000", script))
    sizes = [word for pair in zip("xydvw", (200, 60, 60, 0, 0)) for word in ("-var", *pair)]
    command = OPEN_MPI.launch(2, "lmp", "-in", "in", "-log", "none", *sizes)
    job = trace(tmp_path, command, OPEN_MPI.environment(), options=())
    longest_s = float(re.search(r"(?m)^Pair +\|.*?\|.*?\| *(\S+)", job.stdout)[1])
    report = job.report
    cause = report["advice"][0]["cause"]
    assert (cause["function"], cause["rank"]) == ("LAMMPS_NS::PairLJCut::compute", 0)
    doubt_ns = cause["time_error_ns"] + report["ranks"][0]["resources"]["cpu_wait_ns"]
    assert cause["time_ns"] == pytest.approx(longest_s * 1e9, abs=1.5 * doubt_ns)


@pytest.mark.parametrize("recorder", ["auto", "agent"])
def test_the_sleeps_of_init_and_finalize_stay_out_of_a_short_profile(tmp_path, recorder):
    command = OPEN_MPI.launch(2, OPEN_MPI.build("life/brief.c"), 3)
    job = trace(tmp_path, command, OPEN_MPI.environment(), options=("--recorder", recorder))
    for rank in job.report["ranks"]:
        for thread in rank["profile"]["threads"]:
            asleep = [thread["activities"].get(cause) for cause in ("sleep", "lock", "other_wait")]
            assert sum(each["time_ns"] for each in asleep if each) <= rank["wall_ns"]
