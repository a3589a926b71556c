"""Resources, against what the kernel tells the program itself just before it ends."""

import json
import os
import signal

import pytest

from support.live import background, wait_until
from support.mpis import ALL, MPITRACE
from support.tracing import json_report, trace, trace_job

MPI = ALL[0]
MIB = 1 << 20
# What printing the figures and exiting can add.
SLACK = {"minor_faults": 100, "major_faults": 5, "read_bytes": 8192, "written_bytes": 1024}
SLACK |= {"voluntary_switches": 30, "involuntary_switches": 100}


def check(resources, own):
    assert own["read_bytes"] >= 300 * MIB and own["peak_memory_bytes"] >= 48 * MIB
    # The report leaves out the switches of a rank that waits for the tracer, as it can in a call.
    while_held = {"involuntary_switches": own["preemptions_in_mpi"]}
    for name, slack in SLACK.items():
        assert own[name] - while_held.get(name, 0) <= resources[name] <= own[name] + slack, name
    assert resources["peak_threads"] == own["peak_threads"]
    assert resources["peak_memory_bytes"] == pytest.approx(own["peak_memory_bytes"], abs=MIB)
    for name in "user_ns", "system_ns":
        assert resources[name] == pytest.approx(own[name], abs=30e6), name
    assert resources["user_ns"] + resources["system_ns"] >= 3 * 80e6


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_rank_with_threads(tmp_path, mpi, ending):
    traced = trace_job(tmp_path, mpi, 1, mpi.build("epochs/usage.c"), ending, status=None)
    (rank,) = traced.report["ranks"]
    assert rank["signal"] == (9 if ending == "kill" else None)
    check(rank["resources"], json.loads(traced.stdout.splitlines()[0]))


def test_a_serial_program_while_it_runs_and_once_it_is_killed(tmp_path):
    cpu = str(max(os.sched_getaffinity(0)))
    program = MPI.build("epochs/usage.c", "-DSERIAL")
    command = [MPITRACE, "run", "-o", "job.mpitrace", "--", "taskset", "-c", cpu, program, "stay"]
    with background(command, cwd=tmp_path) as tracer:
        own = json.loads(tracer.stdout.readline())
        tracer.send_signal(signal.SIGUSR1)
        wait_until((tmp_path / "job.snapshot1.mpitrace").exists, "there is a snapshot")
    for name, end in ("job.snapshot1", "running"), ("job", "signalled"):
        (rank,) = json_report(tmp_path / f"{name}.mpitrace")["ranks"]
        assert (rank["end"], rank["resources"]["cpus"]) == (end, cpu)
        check(rank["resources"], own)


SEND_DATAGRAMS = """
import fcntl, socket, struct
end = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
fcntl.ioctl(end, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
end.bind(("127.0.0.1", 0))
for _ in range(100):
    end.sendto(bytes(1000), end.getsockname())
    end.recv(1000)
"""


def test_network_bytes_are_those_of_the_programs_namespace(tmp_path):
    report = trace(tmp_path, ["unshare", "--net", "/usr/bin/python3", "-c", SEND_DATAGRAMS]).report
    on_the_wire = 100 * (1000 + 8 + 20)  # with the UDP and IP headers
    assert [node["network"] for node in report["nodes"]] == [
        {"lo": {"bytes_sent": on_the_wire, "bytes_received": on_the_wire}}
    ]


def test_two_ranks_on_one_cpu_are_warned_of(tmp_path):
    command = ["taskset", "-c", min(os.sched_getaffinity(0)), MPI.build("epochs/leak.c")]
    traced = trace_job(tmp_path, MPI, 2, *command)
    assert traced.report["nodes"][0]["ranks_sharing_cpus"] == [0, 1]
    assert "Shared CPUs ranks 0-1 on" in traced.stderr
