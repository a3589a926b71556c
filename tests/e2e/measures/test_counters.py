"""perf events: known numbers of page faults, and agreement with `perf stat`."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.mpis import OPEN_MPI
from support.scenarios.counters import check_faults_by_region_function_and_thread
from support.tracing import mpitrace, trace, trace_job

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
