"""Commands that start no MPI process."""

import subprocess

from support.live import background, wait_until
from support.mpis import ALL, MPICH, MPITRACE
from support.tracing import TIMEOUT_S, json_report, trace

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


def test_a_missing_command_gives_no_record(tmp_path):
    trace(tmp_path, ["./missing"], status=127)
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
