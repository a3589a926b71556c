"""Nodes made of namespaces, so that a monitor sees nothing but the test's own processes."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from support.live import PIPES, wait_until
from support.mpis import MPITRACE, ROOT
from support.tracing import TIMEOUT_S

PACKAGING = ROOT / "packaging" / "monitor"
ALICE, BOB = 61001, 61002


def child_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    return int(wait_until(lambda: children.read_text().split(), "a child is there")[0])


def unit_capabilities():
    """What the shipped unit allows, as setpriv takes it."""
    lines = re.findall(
        r"(?m)^CapabilityBoundingSet=.*", (PACKAGING / "mpitrace.service").read_text()
    )
    return ",".join(
        ["-all", *("+" + name.lower() for name in re.findall(r"CAP_(\w+)", str(lines)))]
    )


class Monitor:
    def __init__(self, process, log, records):
        self.process, self.log, self.records = process, log, records
        wait_until(lambda: "monitoring;" in log.read_text() or process.poll() is not None, "start")
        assert process.poll() is None, log.read_text()
        self.pid = child_of(process.pid)
        self.port = int(re.search(r"port (\d+)|$", log.read_text())[1] or 0)

    def page(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=10) as reply:
            return reply.read().decode()

    def values(self, name, **labels):
        lines = re.findall(rf"(?m)^mpitrace_{name}(\{{.*\}})? (\S+)$", self.page())
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return [float(value) for found, value in lines if all(pair in found for pair in wanted)]

    def health(self, name):
        return self.values(f"monitor_{name}")[0]

    def await_health(self, name, value):
        wait_until(lambda: self.health(name) == value, f"{name} is {value}")

    def files(self):
        return sorted(self.records.glob("*.mpitrace"))

    def stop(self, number=signal.SIGTERM):
        os.kill(self.pid, number)
        status = self.process.wait(TIMEOUT_S)
        assert number == signal.SIGKILL or status == 0, self.log.read_text()


class Node:
    """Has its own PIDs, mounts, /run and /dev/shm; with a name, also its own network."""

    def __init__(self, stack, folder, name=None):
        self.stack, self.folder, self.name = stack, folder, name
        self.kinds = ["--pid", "--mount", *(["--net", "--uts"] if name else [])]
        setup = "mount -t tmpfs none /run && mount -t tmpfs none /dev/shm"
        setup += f" && hostname {name} && ip link set lo up" if name else ""
        init = ["bash", "-c", f"{setup} && echo && read"]
        process = self.keep(
            ["unshare", *self.kinds, "--kill-child", "--mount-proc", *init], stdin=subprocess.PIPE
        )
        assert process.stdout.readline(), process.stderr.read()
        self.pid = child_of(process.pid)
        self.monitors = 0

    def keep(self, command, **options):
        process = subprocess.Popen([*map(str, command)], **{**PIPES, **options})
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def command(self, command, user=0, cwd=None):
        enter = ["nsenter", "-t", self.pid, *self.kinds, "--", "env", "-C", cwd or self.folder]
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        become += ["env", f"HOME={self.folder}"]
        return [*map(str, [*enter, *(become if user else []), *command])]

    def start(self, command, user=0, cwd=None, **options):
        return self.keep(
            self.command(command, user, cwd), **{"stdin": subprocess.DEVNULL, **options}
        )

    def run(self, command, user=0, cwd=None, status=0, **options):
        options = {"stdin": subprocess.DEVNULL, "timeout": TIMEOUT_S, **PIPES, **options}
        result = subprocess.run(self.command(command, user, cwd), check=False, **options)
        assert result.returncode == status, result.stderr
        return result

    def share(self, file, name=None):
        """A copy that every user can reach."""
        target = self.folder / (name or Path(file).name)
        return target if target.exists() else Path(shutil.copy(file, target))

    def workplace(self, name, user=0):
        (self.folder / name).mkdir()
        os.chown(self.folder / name, user, user)
        return self.folder / name

    def monitor(self, *options, records=None):
        """Starts one with no more capabilities than the systemd unit gives."""
        self.monitors += 1
        records = records or self.folder / "records"
        log = self.folder / f"monitor-{self.name}-{self.monitors}.log"
        limited = ["setpriv", "--no-new-privs", "--bounding-set", unit_capabilities()]
        command = [*limited, self.share(MPITRACE), "monitor", "--dir", records, *options]
        with open(log, "w") as stream:
            return Monitor(self.start(command, stderr=stream), log, records)


@contextlib.contextmanager
def cluster():
    """Gives a function that makes nodes, which share one folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        os.chmod(folder, 0o755)
        yield lambda name=None: Node(stack, Path(folder).resolve(), name)


def descriptors(pid):
    found = {}
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[fd.name] = fd.readlink()
    return found


def bpf_facts(pid, field):
    """A field of each of the process's BPF maps, programs and links that has it."""
    texts = []
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            texts.append(file.read_text())
    return [value for text in texts for value in re.findall(rf"(?m)^{field}:\s+(\S+)", text)]


def map_entries(pid):
    """How many entries the process's hash maps hold."""
    bpftool = shutil.which("bpftool") or "/usr/sbin/bpftool"

    def ask(verb, map_id):
        command = [bpftool, "-j", "map", verb, "id", str(map_id)]
        return json.loads(subprocess.run(command, check=True, **PIPES).stdout)

    maps = {ask("show", map_id)["name"]: map_id for map_id in bpf_facts(pid, "map_id")}
    hashes = {
        name: map_id for name, map_id in maps.items() if ask("show", map_id)["type"] == "hash"
    }
    return {name: count for name, map_id in hashes.items() if (count := len(ask("dump", map_id)))}
