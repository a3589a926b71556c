"""Progress shows on a terminal during a long merge, and nowhere else."""

import os
import pty
import re
import signal
import subprocess
import time

import pytest

from support.mpis import MPITRACE
from support.records import call, rank

FILES = 1000


def start(path, stderr):
    command = [MPITRACE, "report", "--report", "none", path]
    return subprocess.Popen(command, stderr=stderr, env={"TERM": "xterm"})


def delay_while_reading(process):
    """Threads exist only while the records are read."""
    while len(os.listdir(f"/proc/{process.pid}/task")) == 1:
        assert process.poll() is None
    time.sleep(0.02)  # the threads start just before the clock does
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    process.send_signal(signal.SIGCONT)


def stderr_of(path, make_channel, slow):
    reader, writer = make_channel()
    process = start(path, writer)
    if slow:
        delay_while_reading(process)
    assert process.wait() == 0
    os.write(writer, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    return shown.removesuffix(b"END")


@pytest.fixture
def folder(record):
    calls = [call(f"MPI_{number}", 1, 1) for number in range(20)]
    path = record(*(rank(number, calls=calls) for number in range(50)))
    for number in range(1, FILES):
        os.link(path, path.with_stem(str(number)))
    return path.parent


def test_a_long_merge_shows_a_line_and_erases_it(folder):
    shown = stderr_of(folder, pty.openpty, slow=True)
    assert re.search(rb"\r\x1b\[Kmpitrace: reading records: \d+ of 1000\r\x1b\[K$", shown)


def test_a_pipe_gets_nothing(folder):
    assert stderr_of(folder, os.pipe, slow=True) == b""


def test_short_work_shows_nothing(record):
    assert stderr_of(record(rank(0)), pty.openpty, slow=False) == b""
