"""Time series, windows, checkpoints and snapshots."""

import signal
import time

import pytest

from support.live import attached, background, wait_until
from support.mpis import ALL, MPITRACE
from support.timeline import Timeline
from support.tracing import TIMEOUT_S, json_report, trace_job

MPI = ALL[0]
MIB = 1 << 20
UNTIMED = {"MPI_Init", "MPI_Finalize"}


def check_sums(rank):
    epochs = rank["epochs"]
    for name in "wall_ns", "mpi_ns":
        assert sum(epoch[name] for epoch in epochs) == rank[name]
    assert all((e["memory_bytes"] or 0) <= rank["resources"]["peak_memory_bytes"] for e in epochs)
    for function in rank["calls"].keys() - UNTIMED:
        parts = [epoch["calls"][function] for epoch in epochs if function in epoch["calls"]]
        for name in "count", "time_ns", "bytes_sent", "bytes_received":
            values = [part[name] for part in parts]
            assert (None if None in values else sum(values)) == rank["calls"][function][name]


def ending_within(rank, from_s, to_s):
    ends = [(e["start_unix_ns"] + e["wall_ns"] - rank["start_unix_ns"], e) for e in rank["epochs"]]
    found = [epoch for end_ns, epoch in ends if from_s < end_ns / 1e9 < to_s]
    assert found
    return found


def test_phases_fall_in_their_epochs(tmp_path, mpi):
    program = mpi.build("epochs/phases.c")
    traced = trace_job(tmp_path, mpi, 2, program, options=("--exact", "--interval", "50ms"))
    sender, receiver = traced.report["ranks"]
    for rank in sender, receiver:
        check_sums(rank)
        assert rank["epoch_ns"] == 50e6 and not any(e["estimated"] for e in rank["epochs"])
        holding, resting = ending_within(rank, 0.9, 1.15)[-1], ending_within(rank, 1.45, 1.75)[0]
        assert [e["live_handles"]["communicator"] for e in (holding, resting)] == [1, 0]
        assert holding["memory_bytes"] - resting["memory_bytes"] == pytest.approx(64 * MIB, abs=MIB)
        assert all(epoch["calls"] == {} for epoch in ending_within(rank, 1.6, 1.75))
    for epoch in ending_within(sender, 0.2, 0.55):
        assert epoch["calls"]["MPI_Recv"]["time_ns"] == epoch["wall_ns"]
        assert epoch["mpi_ns"] == epoch["class_ns"]["p2p"] == epoch["wall_ns"]
    assert all(e["live_handles"]["request"] == 1 for e in ending_within(receiver, 0.2, 0.55))

    first = json_report("--to", "0.4", traced.record)
    assert first["job"]["window"]["from_ns"] == 0
    assert first["ranks"][0]["mpi_ns"] == pytest.approx(first["ranks"][0]["wall_ns"], rel=0.2)
    middle = json_report("--from", "800ms", "--to", "1.5s", traced.record)["ranks"]
    assert (middle[0]["calls"]["MPI_Send"]["count"], middle[0]["sites"]) == (10, None)
    assert middle[1]["calls"]["MPI_Recv"]["bytes_received"] == 10000
    assert middle[1]["calls"]["MPI_Irecv"]["bytes_received"] == 100


def test_a_long_run_is_coarsened(tmp_path):
    command = [MPI.build("epochs/steps.c"), 2.9, 1000]
    report = trace_job(tmp_path, MPI, 2, *command, options=("--exact", "--interval", "10ms")).report
    for rank in report["ranks"]:
        check_sums(rank)
        assert rank["epoch_ns"] == 20e6 and 50 < len(rank["epochs"]) <= 256


def test_estimates_stay_marked(tmp_path):
    options = ("--mode", "sample", "--interval", "200ms")
    traced = trace_job(tmp_path, MPI, 2, MPI.build("epochs/phases.c"), options=options)
    for rank in traced.report["ranks"]:
        assert all(epoch["estimated"] and epoch["mpi_error_ns"] for epoch in rank["epochs"])
    rank = json_report("--to", "0.4", traced.record)["ranks"][0]
    assert rank["estimated"] and rank["calls"]["MPI_Recv"]["count_is_lower_bound"]
    assert rank["calls"]["MPI_Recv"]["time_ns"] == pytest.approx(rank["wall_ns"], rel=0.4)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def stepping(folder, *tracer):
    command = [*tracer, *MPI.launch(2, MPI.build("epochs/steps.c"), 60, 10000)]
    return background(command, cwd=folder, env=MPI.environment())


def test_a_killed_tracer_leaves_a_recent_record(tmp_path):
    record = tmp_path / "attached.mpitrace"
    with stepping(tmp_path) as job:
        assert job.stdout.readline() and job.stdout.readline()
        with attached(tmp_path, "--interval", "500ms", "--trace=bcast", job.pid) as tracer:
            wait_until(record.exists, "there is a checkpoint")
            time.sleep(1.2)
            killed_ns = time.time_ns()
            tracer.process.kill()
            tracer.process.wait()
        assert names_in(tmp_path) == [record.name, f"{record.name}.trace"]
        (tmp_path / "stop").touch()
        assert job.wait(TIMEOUT_S) == 0
    report = json_report(record)
    assert any("checkpoint" in note for note in report["notes"])
    for rank in report["ranks"]:
        check_sums(rank)
        assert rank["end"] == "running"
        assert killed_ns - rank["start_unix_ns"] - rank["wall_ns"] < 2 * 500e6
        # The job runs on between the reading of its totals and that of its trace.
        traced = len(Timeline(record).of("call", rank["rank"]))
        assert traced >= rank["calls"]["MPI_Bcast"]["count"] > 0
    assert len(Timeline(record).of("call")) == report["trace"]["events"]


def test_an_earlier_record_stays_until_the_end_and_snapshots_stay_for_good(tmp_path):
    record = tmp_path / "job.mpitrace"
    record.write_text("earlier")
    options = ("-o", record, "--interval", "0.1", "--trace")
    with stepping(tmp_path, MPITRACE, "run", *options, "--") as tracer:
        assert tracer.stdout.readline() and tracer.stdout.readline()
        wait_until((tmp_path / "job.checkpoint.mpitrace").exists, "there is a checkpoint")
        assert record.read_text() == "earlier"
        for number in 1, 2:
            time.sleep(0.2)
            tracer.send_signal(signal.SIGUSR1)
            assert f"job.snapshot{number}.mpitrace" in tracer.stderr.readline()
        (tmp_path / "stop").touch()
        assert tracer.wait(TIMEOUT_S) == 0
    names = ["job.snapshot1.mpitrace", "job.snapshot2.mpitrace", "job.mpitrace"]
    assert names_in(tmp_path) == sorted([*names, "job.mpitrace.trace", "stop"])
    assert Timeline(record).names("call").count("MPI_Finalize") == 2
    reports = [json_report(tmp_path / name) for name in names]
    assert [report["job"]["complete"] for report in reports] == [False, False, True]
    assert not any("checkpoint" in note for report in reports for note in report["notes"])
    first, second, last = (report["ranks"][0]["calls"]["MPI_Bcast"]["count"] for report in reports)
    assert 0 < first < second <= last
