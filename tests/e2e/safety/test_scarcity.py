"""Short of room, the tracer keeps what it measured, says what it lost, and spares the job."""

import os
import re
import resource
import subprocess
from pathlib import Path

import pytest

from support.live import background, ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE, PROGRAMS
from support.tracing import TIMEOUT_S, json_report, trace

CALL = "MPI_Vendor_call"


@pytest.fixture(scope="module")
def crowds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowds")
    library = ["-DLIBRARY", "-shared", "-fPIC", PROGRAMS / "life/other_vendor.c"]
    subprocess.run(["gcc", "-O2", *library, "-o", folder / "libvendor.so"], check=True)
    sources = [PROGRAMS / "life/crowds.c", folder / "libvendor.so"]
    subprocess.run(["gcc", "-O1", "-g", "-pthread", *sources, "-o", folder / "crowds"], check=True)
    return folder / "crowds"


@pytest.mark.parametrize("recorder, most_threads", [("probes", 16384), ("agent", 1024)])
def test_too_many_nested_calls_threads_and_stacks(tmp_path, crowds, recorder, most_threads):
    script = 'for crowd in "nest 11" "threads 16400" "branch 17"; do "$0" $crowd </dev/null; done'
    options = ["--exact", "--stack-depth", 20, "--recorder", recorder]
    job = trace(tmp_path, ["sh", "-c", script, crowds], options=options)
    assert job.stdout == "done\n" * 3
    nested, threads, stacks = (
        json_report(tmp_path / f"job{label}.mpitrace") for label in ("", ".2", ".3")
    )

    def count(report):
        return report["ranks"][0]["calls"][CALL]["count"]

    assert (count(nested), nested["lost"]) == (8, {"nested_calls": 3})
    assert most_threads - 4 < count(threads) <= most_threads
    assert threads["lost"] == {"threads": 16400 - count(threads)}
    assert count(stacks) == 1 << 17 and stacks["lost"]["stacks"] >= 1 << 16
    assert "nested_calls: 3" in job.stderr


def test_too_many_processes(tmp_path, crowds):
    slots = max(256, 4 * os.cpu_count())
    script = f"""exec 3<&0
        for rank in $(seq 0 {slots + 2}); do
            SLURM_PROCID=$rank SLURM_NTASKS={slots + 3} SLURM_JOB_ID=1 SLURM_STEP_ID=0 \
                "$0" nest 2 <&3 &
        done; wait"""
    command = [MPITRACE, "run", "--exact", "-o", "job.mpitrace", "--", "sh", "-c", script, crowds]
    with background(command, cwd=tmp_path, stdin=subprocess.PIPE) as job:
        assert [job.stdout.readline() for _ in range(slots + 3)] == ["done\n"] * (slots + 3)
        stderr = job.communicate(timeout=TIMEOUT_S)[1]
    assert job.returncode == 0 and f"the limit of {slots} processes is reached" in stderr
    report = json_report(tmp_path / "job.mpitrace")
    assert len(report["ranks"]) >= slots - 2
    assert report["lost"] == {"processes": slots + 3 - len(report["ranks"])}
    assert {rank["calls"][CALL]["count"] for rank in report["ranks"]} == {2}


def leave_descriptors(pid, spare):
    """The limit is on a descriptor's number, and those in use have gaps."""
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    free = [number for number in range(len(used) + spare + 1) if number not in used]
    hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[spare], hard))


def test_descriptors_run_out(tmp_path):
    """Each job has more to spare than the last, and is either whole or warned of."""
    script = f"echo; while read go; do {MPICH.build('life/brief.c')} 3; echo $?; done"
    command = [MPITRACE, "run", "--exact", "--", "sh", "-c", script]
    outcomes = []
    with (
        open(tmp_path / "log", "w") as log,
        background(
            command, cwd=tmp_path, env=MPICH.environment(), stdin=subprocess.PIPE, stderr=log
        ) as tracer,
    ):
        tracer.stdout.readline()
        for spare in 0, 2, 4, 8, 12, 16, 20, 24, 28, 32, 200:
            told = os.path.getsize(log.name)
            leave_descriptors(tracer.pid, spare)
            print(file=tracer.stdin, flush=True)
            assert tracer.stdout.readline() == "0\n"
            wait_until(
                lambda: list(tmp_path.glob("brief.*")) or os.path.getsize(log.name) > told,
                "there is a record or a warning",
            )
            outcomes.append("warned" if os.path.getsize(log.name) > told else "whole")
            for record in tmp_path.glob("brief.*"):
                report = json_report(record)
                calls = report["ranks"][0]["calls"]
                whole = (calls["MPI_Barrier"]["count"], calls["MPI_Bcast"]["bytes_sent"]) == (3, 4)
                assert whole or report["notes"]
                record.unlink()
        tracer.communicate(timeout=TIMEOUT_S)
    assert (tracer.returncode, outcomes[0], outcomes[-1]) == (0, "warned", "whole")
    assert "Too many open files; raise the limit" in Path(log.name).read_text()


def test_low_limits_are_raised_or_refused(tmp_path):
    def run(*limits):
        command = ["prlimit", *limits, MPITRACE, "run", "-o", "job.mpitrace", "--", "echo", "ran"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    for limit, option in ("--nofile=40", "-n"), ("--as=50000000", "-v"), ("--data=20000000", "-d"):
        result = run(limit)
        assert (result.returncode, result.stdout) == (125, "")
        assert f"raise it with ulimit {option}" in result.stderr
    for limits in ["--nofile=40:", "--as=50000000:"], ["--nofile=256", f"--as={256 << 20}"]:
        result = run(*limits)
        assert (result.returncode, result.stdout) == (0, "ran\n")
        assert "record saved" in result.stderr


def test_memory_runs_out(tmp_path):
    """Neither a thread nor a large block can be had, from just before the job's end."""
    command = [MPITRACE, "run", "--exact", "-o", "job.mpitrace", "--", MPICH.build("life/steps.c")]
    with background(command, cwd=tmp_path, env=MPICH.environment()) as tracer:
        (tmp_path / "go").touch()
        ready_ranks(tmp_path, 2)
        pages = int(Path(f"/proc/{tracer.pid}/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + (2 << 20)
        resource.prlimit(tracer.pid, resource.RLIMIT_AS, (limit, limit))
        (tmp_path / "end").touch()
        stdout, stderr = tracer.communicate(timeout=20)
    assert (stdout, tracer.returncode) == ("done\n", 0), stderr
    # The report is printed whether or not the record could be compressed.
    assert re.search(r"MPI_Sendrecv .*% +20 ", stderr), stderr


def test_a_disk_with_room_for_the_record_and_not_the_trace(tmp_path):
    (tmp_path / "disk").mkdir()
    script = f"""mount -t tmpfs -o size=256k none disk &&
        {MPITRACE} run --exact --trace --interval 20ms -o disk/job.mpitrace -- \
            {MPICH.build("life/brief.c")} 10000 && cp disk/job.mpitrace . && ls -A disk"""
    options = {"env": MPICH.environment(), "capture_output": True, "text": True, "timeout": 60}
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, **options)
    assert (result.returncode, result.stdout) == (0, "job.mpitrace\n"), result.stderr
    report = json_report(tmp_path / "job.mpitrace")
    assert report["ranks"][0]["calls"]["MPI_Barrier"]["count"] == 10000
    assert any("its disk is nearly full" in note for note in report["notes"])
