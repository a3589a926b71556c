"""Commands that start no MPI process."""

import json
import shutil
import subprocess
import sys

import pytest

from support.containers import NO_CAPABILITIES
from support.live import background, wait_until
from support.mpis import ALL, MPICH, MPITRACE, PROGRAMS
from support.nodes import ALICE
from support.schema import schema_errors
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace

MPI = ALL[0]


def only_rank(traced):
    report = traced.report
    assert report["job"]["serial"] and report["job"]["library"] is None
    (rank,) = report["ranks"]
    assert rank["calls"] == {}
    return rank


def test_a_program_is_followed_through_exec(tmp_path):
    traced = trace(tmp_path, ["sh", "-c", "sleep 0.2; exec sleep 0.2"])
    rank = only_rank(traced)
    assert (rank["program"], rank["exit_status"]) == ("sleep", 0)
    assert rank["wall_ns"] >= 0.4e9
    assert traced.report["job"]["command"] == "sh -c sleep 0.2; exec sleep 0.2"
    for phrase in "no MPI process was seen", "a static one needs its symbols", "Minor faults":
        assert phrase in traced.stderr


@pytest.mark.parametrize("prefix", [(), NO_CAPABILITIES], ids=["probes", "agent"])
def test_a_missing_command_gives_no_record(tmp_path, prefix):
    trace(tmp_path, ["./missing"], status=127, prefix=prefix)
    assert not list(tmp_path.iterdir())


def test_a_program_that_loads_mpi_and_never_begins_it(tmp_path):
    program = MPI.build("epochs/leak.c")
    traced = trace(tmp_path, [program, "./missing"], status=9)
    assert only_rank(traced)["exit_status"] == 9
    assert "but did not initialize it" in traced.report["notes"][0]
    rank = only_rank(trace(tmp_path, [program, "sleep", "0.2"]))
    assert rank["program"] == "sleep" and rank["wall_ns"] >= 0.2e9


def test_a_singleton_that_loads_mpi_late_is_a_job(tmp_path):
    script = "import ctypes as c; m = c.CDLL('libmpich.so.12'); m.MPI_Init(0, 0); m.MPI_Finalize()"
    command = ["sh", "-c", f'exec /usr/bin/python3 -c "{script}"']
    report = trace(tmp_path, command, MPICH.environment()).report
    assert not report["job"]["serial"] and report["job"]["complete"]
    assert [path.name for path in tmp_path.iterdir()] == ["job.mpitrace"]


def test_a_script_that_starts_mpi_late_has_no_record_of_its_own(tmp_path, mpi):
    job = mpi.launch(2, mpi.build("epochs/leak.c"))
    command = [MPITRACE, "run", "--interval", "100ms", "--", "sh", "-c", 'read x; "$@"', "sh", *job]
    with background(command, cwd=tmp_path, env=mpi.environment(), stdin=subprocess.PIPE) as tracer:
        (checkpoint,) = wait_until(lambda: list(tmp_path.glob("sh.*")), "there is a checkpoint")
        assert json_report(checkpoint)["job"]["serial"]
        stderr = tracer.communicate("\n", timeout=TIMEOUT_S)[1]
    (record,) = tmp_path.iterdir()
    assert record.name.startswith("leak.") and json_report(record)["job"]["complete"]
    assert "serial" not in stderr


def test_epochs_of_a_serial_program(tmp_path):
    program = MPI.build("epochs/usage.c", "-DSERIAL")
    options = ("--interval", "20ms")
    rank = only_rank(trace(tmp_path, [program, "exit"], options=options))
    assert len(rank["epochs"]) > 1
    assert sum(epoch["wall_ns"] for epoch in rank["epochs"]) == rank["wall_ns"]


@pytest.mark.parametrize("ending, status", [("exit", 0), ("kill", 137)])
def test_without_bpf_resources_are_what_the_kernel_told_the_program(public_folder, ending, status):
    program = shutil.copy(MPI.build("epochs/usage.c", "-DSERIAL", "-Wl,--as-needed"), public_folder)
    user = ["setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups"]
    command = [*user, shutil.copy(MPITRACE, public_folder), "run", "-o", "job", program, ending]
    result = subprocess.run(command, cwd=public_folder, capture_output=True, timeout=TIMEOUT_S)
    (rank,) = json_report(public_folder / "job")["ranks"]
    own, used = json.loads(result.stdout), rank["resources"]

    assert result.returncode == status
    assert (rank["exit_status"], rank["signal"]) == ((None, 9) if status else (0, None))
    # Printing the figures and exiting add a little.
    slack = {"minor_faults": 100, "major_faults": 5, "read_bytes": 8192, "written_bytes": 1024}
    for name, most in slack.items():
        assert own[name] <= used[name] <= own[name] + most, name
    for name in "voluntary_switches", "involuntary_switches":
        assert used[name] >= own[name]
    assert used["user_ns"] + used["system_ns"] >= own["user_ns"] + own["system_ns"]
    assert used["peak_memory_bytes"] == pytest.approx(own["peak_memory_bytes"], abs=1 << 20)
    assert used["peak_threads"] is None and used["cpus"]


def test_without_bpf_a_childs_resources_are_not_the_commands(tmp_path):
    child = "x = b'1' * 4096; y = [x + b'2' for _ in range(9000)]"
    command = ["sh", "-c", '"$@"; exit 3', "sh", sys.executable, "-c", child]
    traced = trace(tmp_path, command, status=3, prefix=NO_CAPABILITIES)
    rank = only_rank(traced)
    used = rank["resources"]

    assert rank["exit_status"] == 3 and 0 < used["minor_faults"] < 9000
    assert (used["peak_memory_bytes"], used["peak_threads"]) == (None, 1)
    assert schema_errors(traced.report) == [] and "Memory n/a" in " ".join(traced.stderr.split())
    assert ",gbyte" in mpitrace("report", "-f", "ipm-xml", traced.record).stdout


def test_without_bpf_it_says_why_no_rank_was_seen(tmp_path):
    subprocess.run(
        ["gcc", "-static", PROGRAMS / "harm/refusing.c", "-o", tmp_path / "app"], check=True
    )
    (tmp_path / "srun").symlink_to(shutil.which("true"))
    for command, phrases in [
        (["./app", "bpf", "true"], ["The command is static", "Link it dynamically"]),
        (["./srun", "./app"], ["Slurm's daemon starts", "srun mpitrace run -- ./app"]),
        (["true"], ["a static one is not seen", "srun mpitrace run -- ./app"]),
    ]:
        text = " ".join(trace(tmp_path, command, prefix=NO_CAPABILITIES).stderr.split())
        assert all(phrase in text for phrase in ["no MPI process was seen", *phrases]), text
