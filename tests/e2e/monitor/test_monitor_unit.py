"""The shipped unit, with all its restrictions, under a systemd of the test's own."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.live import ready_ranks, wait_until
from support.mpis import MPITRACE, OPEN_MPI
from support.nodes import ALICE, PACKAGING, cluster
from support.tracing import TIMEOUT_S, json_report

CAP_SYS_ADMIN = 21
SYSTEMD = Path("/lib/systemd/systemd")
# Root's user manager confines a service as the system's does, and starts nothing else.
MANAGER = """
set -e
mkdir -p /run/systemd/system
mount -t tmpfs none /var/lib
echo $$ > "$2/cgroup.procs"
mount --bind "$1" /sys/fs/cgroup
export XDG_RUNTIME_DIR=/run XDG_CONFIG_HOME=/var/lib XDG_STATE_HOME=/var/lib
SYSTEMD_UNIT_PATH=/run/units exec "$3" --user --unit=mpitrace.service --log-target=console
"""


@pytest.fixture
def cgroup():
    """The root of the hierarchy, and a new group below this process's."""
    found = subprocess.run(["findmnt", "-fnrt", "cgroup2", "-oTARGET"], capture_output=True)
    root = found.stdout.decode().strip()
    own = re.search(r"(?m)^0::(.*)|\Z", Path("/proc/self/cgroup").read_text())[1]
    if not (SYSTEMD.exists() and root and own and os.access(root + own, os.W_OK)):
        pytest.skip("needs systemd, and a cgroup2 hierarchy that may be written to")
    group = Path(tempfile.mkdtemp(prefix="mpitrace-test-", dir=root + own))
    yield root, group

    def remove():
        with contextlib.suppress(OSError):
            for folder, _, _ in os.walk(group, topdown=False):
                os.rmdir(folder)
        return not group.exists()

    wait_until(remove, "the group is empty")


def install(run):
    """Into the node's own /run, since the unit hides /tmp."""
    unit = (PACKAGING / "mpitrace.service").read_text()
    (run / "units").mkdir()
    unit = re.sub(r"=\S+ monitor --config \S+", "=/run/tool monitor --config /run/conf", unit)
    (run / "units/mpitrace.service").write_text(unit + "[Service]\nStandardError=append:/run/log\n")
    (run / "units/basic.target").write_text("[Unit]\n")
    (run / "conf").write_text((PACKAGING / "monitor.conf").read_text() + "listen = 0\n")
    (run / "log").touch()
    shutil.copy(MPITRACE, run / "tool")


def test_the_unit_traces_serves_and_comes_back(cgroup):
    with cluster() as make_node:
        node = make_node()
        inside = Path(f"/proc/{node.pid}/root")
        install(inside / "run")
        manager = node.start(["sh", "-c", MANAGER, "sh", *cgroup, SYSTEMD])

        def await_start(count):
            def started():
                assert manager.poll() is None, manager.stderr.read()
                log = (inside / "run/log").read_text()
                assert not re.search("error|warning", log), log
                return log.count("monitoring;") == count

            wait_until(started, "the service has started")

        await_start(1)
        [service] = cgroup[1].rglob("mpitrace.service")
        pids = (service / "cgroup.procs").read_text().split()
        [pid] = [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "mpitrace\n"]
        status = Path(f"/proc/{pid}/status").read_text()
        assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
            assert not int(re.search(r"CapPrm:\t(\w+)", status)[1], 16) & 1 << CAP_SYS_ADMIN
        assert not Path(f"/proc/{pid}/root{node.folder}").exists()

        home, env = node.workplace("home", ALICE), OPEN_MPI.environment()
        stages, waits = (
            node.share(OPEN_MPI.build(f)) for f in ("monitor/stages.c", "life/waits.c")
        )
        command = ["/run/tool", "run", "-o", "job.mpitrace", *OPEN_MPI.launch(2, stages, 3)]
        node.run(command, ALICE, home, env=env)
        (record,) = wait_until(lambda: [*inside.glob("var/lib/mpitrace/*.mpitrace")], "it is saved")
        assert record.stat().st_uid == ALICE
        for report in (json_report(record), json_report(home / "job.mpitrace")):
            counts = [rank["calls"]["MPI_Sendrecv"]["count"] for rank in report["ranks"]]
            assert (counts, report["job"]["complete"]) == ([3, 3], True)

        # The sandbox lets it start a tracer for a user.
        options = ["--trace", "--check-buffers", "-e", "page-faults", "-o", "own.mpitrace"]
        node.run(["/run/tool", "run", *options, *command[4:]], ALICE, home, env=env)
        report = json_report(home / "own.mpitrace")
        assert report["job"]["complete"] and report["trace"]["files"] == ["own.mpitrace.trace"]
        assert report["ranks"][0]["counters"]["page-faults"]["total"] > 0

        # Calls that began before a restart are found by sampling, and by reading the ranks' memory.
        (home / "go").touch()
        job = node.start(OPEN_MPI.launch(3, waits, "cycle"), ALICE, home, env=env)
        ready_ranks(home, 3)
        os.kill(int(pid), signal.SIGKILL)
        await_start(2)

        def cycle():
            command = node.command(["/run/tool", "where", "--format", "json"], ALICE)
            found = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S).stdout
            return found and json.loads(found)[0]["cycle"]

        assert wait_until(cycle, "the deadlock is found") == [0, 1, 2]
        assert job.poll() is None
        await_start(2)
