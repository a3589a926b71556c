"""Jobs and tracers that run in the background of a test."""

import contextlib
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.mpis import BUILD, MPITRACE, PROGRAMS
from support.tracing import TIMEOUT_S, Traced

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def wait_until(condition, what, seconds=TIMEOUT_S / 2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return result


def state_of(pid):
    """The letter of ps, or None if the process is gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return None


@contextlib.contextmanager
def background(command, **options):
    with subprocess.Popen([*map(str, command)], **{**PIPES, **options}) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def ready_ranks(folder, count):
    """The pids of the ranks, once each has called announce_ready()."""
    files = [folder / f"ready.{rank}" for rank in range(count)]
    wait_until(lambda: all(file.exists() and file.read_text() for file in files), "ranks are ready")
    return [int(file.read_text()) for file in files]


def waiting_library(folder):
    """Whoever loads it waits until a tracer has the process. It needs nothing outside folder."""
    library = folder / "await_tracer.so"
    if not library.exists():
        client = shutil.copy(BUILD / "lib/libmpitrace-pvar.so.1", folder)
        command = ["gcc", "-shared", "-fPIC", f"-I{BUILD}/include", "-Wl,-rpath,$ORIGIN"]
        source = PROGRAMS / "life/await_tracer.c"
        subprocess.run([*command, source, client, "-o", library], check=True)
    return library


def once_traced(folder, *command):
    """Under a monitor or Slurm nothing holds a rank at its start, so this has it wait by itself."""
    return ["env", f"LD_PRELOAD={waiting_library(folder)}", *map(str, command)]


class Tracer:
    def __init__(self, process, record):
        self.process, self.record = process, record

    def wait(self, status=0):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == status, stderr
        return Traced(status, stdout, stderr, self.record)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()


@contextlib.contextmanager
def attached(folder, *arguments, name="attached.mpitrace", env=None, program=None):
    """`mpitrace attach`, from the moment that its probes are in place."""
    command = [program or MPITRACE, "attach", "-o", folder / name, *arguments]
    with background(command, cwd=folder, env=env) as process:
        line = process.stderr.readline()
        assert "attached to" in line, line + process.stderr.read()
        yield Tracer(process, folder / name)
