"""perf events: known numbers of page faults, and agreement with `perf stat`."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.containers import NO_CAPABILITIES, refusing
from support.live import background, ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.nodes import ALICE, BOB
from support.pvars import read
from support.scenarios.counters import check_faults_by_region_function_and_thread
from support.schema import schema_errors
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace, trace_job

WORK = [sys.executable, "-c", "sum(range(10**7)); [bytearray(2**20) for _ in range(100)]"]


def perf_counts(text):
    rows = [line.split(",") for line in text.splitlines() if line[:1].isdigit()]
    return {row[2]: float(row[0]) * (1e6 if row[1] == "msec" else 1) for row in rows}


def has_hardware_counters():
    command = ["perf", "stat", "-x,", "-e", "instructions", "true"]
    return bool(perf_counts(subprocess.run(command, capture_output=True, text=True).stderr))


def test_faults_by_region_function_and_thread(tmp_path, mpi):
    check_faults_by_region_function_and_thread(tmp_path, mpi)


def both_counts(folder, events):
    """perf's counts and mpitrace's, of one and the same process."""
    program = OPEN_MPI.build("regions/long_run.c")
    command = ["perf", "stat", "-x,", "-o", folder / "perf.csv", "-e", events]
    # Until perf waits for it, the program would not be stopped for the tracer.
    command += ["sh", "-c", f"sleep 0.05; exec {program}"]
    job = trace_job(folder, OPEN_MPI, 1, *command, options=["--exact", "-e", events])
    (rank,) = job.report["ranks"]
    return perf_counts((folder / "perf.csv").read_text()), rank


def test_software_totals_agree_with_perf_stat(tmp_path):
    events = ["page-faults", "minor-faults", "task-clock"]
    if Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        events.append("msr/tsc/")
    expected, rank = both_counts(tmp_path, ",".join(events))

    totals = {name: counter["total"] for name, counter in rank["counters"].items()}
    assert list(expected) == events and totals == pytest.approx(expected, rel=0.02)


def test_hardware_totals_agree_with_perf_stat(tmp_path):
    if not has_hardware_counters():
        pytest.skip("this machine has no hardware counters")
    expected, rank = both_counts(tmp_path, "instructions,cycles")

    totals = {name: counter["total"] for name, counter in rank["counters"].items()}
    assert totals == pytest.approx(expected, rel=0.02)
    assert rank["rates"]["ipc"]["value"] == pytest.approx(totals["instructions"] / totals["cycles"])


def test_a_serial_program_with_counters_that_the_machine_lacks(tmp_path):
    lacking = ["uncore_absent/event=1,umask=2/", "knc::CPU_CLK_UNHALTED", "PAPI_FP_INS"]
    events = ",".join([*lacking, "scan", "page-faults", "{faults,cs:k}:u", "faults:ppp"])
    job = trace(tmp_path, WORK, options=["-e", events])
    counters = job.report["ranks"][0]["counters"]

    for name in lacking:
        assert counters[name]["total"] is None and counters[name]["in_mpi"] is None
        assert counters[name]["unavailable"] in job.stderr
    assert (counters["instructions"]["total"] is not None) == has_hardware_counters()
    assert 100 <= counters["faults:u"]["total"] <= counters["page-faults"]["total"]
    assert counters["faults:ppp"]["total"] == counters["page-faults"]["total"]
    assert list(counters)[-3:] == ["faults:u", "cs:k", "faults:ppp"]
    assert counters["page-faults"]["in_mpi"] == 0


def check_total_alone(rank, name):
    """hot_faults.c causes 15,000, and its child 16,000, which are not the rank's."""
    counter = rank["counters"][name]
    assert 15000 <= counter["total"] < 31000 and not counter["total_is_lower_bound"]
    assert (counter["in_mpi"], counter["calls"]) == (None, None)
    assert not counter["in_mpi_is_lower_bound"] and list(rank["regions"]) == ["both", "late"]
    assert all(region["counters"][name]["total"] is None for region in rank["regions"].values())


def test_without_bpf_totals_are_known_and_their_split_is_not(tmp_path, mpi):
    options = ["--report", "full", "-e", "page-faults,cs"]
    program = mpi.build("regions/hot_faults.c")
    job = trace_job(tmp_path, mpi, 2, program, options=options, prefix=refusing("bpf"))
    report = job.report

    assert schema_errors(report) == [] and len(report["ranks"]) == 2
    for rank in report["ranks"]:
        check_total_alone(rank, "page-faults")
        assert rank["counters"]["page-faults"]["total"] <= rank["resources"]["minor_faults"] + 1000
        assert rank["counters"]["cs"]["total"] > 0
    totals = [rank["counters"]["page-faults"]["total"] for rank in report["ranks"]]
    assert f"page-faults {sum(totals):,} n/a n/a" in " ".join(job.stderr.split())
    assert "Counters by" not in job.stderr
    rows = mpitrace("report", "-f", "csv", "--table", "counters", job.record).stdout.splitlines()
    assert rows[1] == f'0,"page-faults",{totals[0]},,false,false,1,,false'
    page = mpitrace("report", "-f", "html", job.record).stdout
    assert f'"page-faults","{sum(totals):,}","n/a","n/a"' in page
    log = mpitrace("report", "-f", "ipm-xml", job.record).stdout
    assert "<counter " not in log[log.index("<regions") : log.index("</regions>")]


def test_without_bpf_a_running_rank_and_a_killed_one_have_totals(tmp_path):
    options = [
        "--recorder",
        "agent",
        "--interval",
        "50ms",
        "-e",
        "page-faults",
        "-o",
        "job.mpitrace",
    ]
    command = [MPITRACE, "run", *options, "--", MPICH.build("regions/hot_faults.c"), "wait"]
    record = tmp_path / "job.mpitrace"

    def saved_total():
        return (
            record.exists() and json_report(record)["ranks"][0]["counters"]["page-faults"]["total"]
        )

    with background(command, cwd=tmp_path, env=MPICH.environment()) as run:
        (pid,) = ready_ranks(tmp_path, 1)
        values = read(pid, "mpitrace_events_*")
        total = values["mpitrace_events_total"]["page-faults"]
        wait_until(lambda: (saved_total() or 0) >= total, "a checkpoint has them")
        os.kill(pid, signal.SIGKILL)
        run.communicate(timeout=TIMEOUT_S)
    (rank,) = json_report(record)["ranks"]
    assert total >= 15000 and values["mpitrace_events_in_mpi"] == {"page-faults": None}
    assert rank["signal"] == 9
    check_total_alone(rank, "page-faults")


def test_without_privilege_only_user_code_is_counted(tmp_path):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("kernel.perf_event_paranoid is not 2")
    options = ["-e", "page-faults,task-clock,cs,migrations,faults:k,faults,faults:u"]
    program = MPICH.build("regions/hot_faults.c")
    job = trace_job(tmp_path, MPICH, 1, program, options=options, prefix=NO_CAPABILITIES)
    (rank,) = job.report["ranks"]
    counters = rank["counters"]

    assert list(counters) == "page-faults:u task-clock cs migrations faults:k faults:u".split()
    check_total_alone(rank, "page-faults:u")
    assert counters["faults:u"] == counters["page-faults:u"] and counters["task-clock"]["total"] > 0
    for name in "cs", "migrations", "faults:k":
        assert counters[name]["total"] is None and "in the kernel" in counters[name]["unavailable"]


def test_without_bpf_a_serial_command_is_counted_through_exec(tmp_path):
    script = (
        "import os; x = b'1' * 4096; y = [x + b'2' for _ in range(9000)]; os.execlp('true', 't')"
    )
    options = ["--recorder", "agent", "-e", "minor-faults"]
    (rank,) = trace(tmp_path, [sys.executable, "-c", script], options=options).report["ranks"]
    counter = rank["counters"]["minor-faults"]
    assert 9000 <= counter["total"] <= rank["resources"]["minor_faults"]
    assert counter["in_mpi"] is None

    job = trace(tmp_path, ["true"], options=options, prefix=refusing("perf_event_open"))
    counter = job.report["ranks"][0]["counters"]["minor-faults"]
    assert counter["total"] is None and "refused" in counter["unavailable"]


def test_a_set_uid_program_has_no_counters(public_folder):
    if os.statvfs(public_folder).f_flag & os.ST_NOSUID:
        pytest.skip("the folder is mounted nosuid")
    program = shutil.copy(shutil.which("true"), public_folder)
    os.chown(program, BOB, BOB)
    os.chmod(program, 0o4755)
    user = ["setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups"]
    run = [shutil.copy(MPITRACE, public_folder), "run", "-e", "task-clock", "-o", "job"]
    subprocess.run([*user, *run, "env", program], cwd=public_folder, check=True, timeout=TIMEOUT_S)
    (rank,) = json_report(public_folder / "job")["ranks"]

    assert rank["counters"]["task-clock"]["total"] is None and rank["exit_status"] == 0


def test_a_hot_job_is_handed_over_and_keeps_its_totals(tmp_path, mpi):
    program = mpi.build("regions/hot_faults.c")
    report = trace_job(tmp_path, mpi, 1, program, options=["-e", "page-faults"]).report
    (rank,) = report["ranks"]
    barriers, whole = rank["calls"]["MPI_Barrier"], rank["counters"]["page-faults"]
    both, late = (rank["regions"][name]["counters"]["page-faults"] for name in ("both", "late"))

    assert (barriers["count"], barriers["count_is_lower_bound"]) == (1000000, False)
    assert set(report["lost"]) <= {"counter_readings"}
    assert whole["total_is_lower_bound"] == bool(report["lost"])
    assert whole["total"] <= rank["resources"]["minor_faults"] + rank["resources"]["major_faults"]
    assert whole["in_mpi_is_lower_bound"] and whole["in_mpi"] == sum(whole["calls"].values())
    assert late["total"] is None and late["unavailable"]
    # If the kernel hid a switch, any of them may be missing.
    if not report["lost"]:
        assert whole["total"] - whole["in_mpi"] >= 15000
        assert both["total_is_lower_bound"] and 1000 <= both["total"] < 2000


def test_exact_keeps_the_probes_and_the_split(tmp_path):
    program = MPICH.build("regions/hot_faults.c", "-DCALLS=200000")
    report = trace_job(tmp_path, MPICH, 1, program, options=["--exact", "-e", "faults"]).report
    (rank,) = report["ranks"]
    late = rank["regions"]["late"]["counters"]["faults"]

    assert rank["calls"]["MPI_Barrier"]["count"] == 200000 and late["in_mpi"] == 0
    assert late["total_is_lower_bound"] == bool(report["lost"])
    assert report["lost"] or 8000 <= late["total"] <= 8020


@pytest.mark.parametrize(
    "events, message",
    [
        ("page-fualts", "did you mean page-faults?"),
        ("cycles,PAPI_TOT_CYK", "did you mean PAPI_TOT_CYC?"),
        ("qqqqqqqqqqqq", "perf list"),
        ("software/nonsense/", "no event or field 'nonsense'"),
        (" , ", "the list is empty"),
        (",".join(f"r{code}" for code in range(33)), "more than 32 events"),
    ],
)
def test_a_bad_name_is_refused_before_the_command_runs(tmp_path, events, message):
    result = mpitrace("run", "-e", events, "--", "touch", tmp_path / "ran", cwd=tmp_path)
    assert result.returncode != 0 and message in result.stderr
    assert not (tmp_path / "ran").exists()
