"""What a tracer could leave behind."""

import contextlib
import os
import re
import signal
import uuid
from pathlib import Path

from support.live import wait_until

MARK = "MPITRACE_TEST_MARK"
# Has a new value for each test's set-up, call and teardown.
STEP = "MPITRACE_TEST_STEP"
CODE = re.compile(r"(?ms)^(\w+)-(\w+) r-xp (\w+) \S+ [1-9].*?^Anonymous: +(\d+)")


def marked_processes(mark, variable=MARK):
    """The names, by pid, of live processes that inherited the variable with this value."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"{variable}={mark}\0".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def begin_step():
    os.environ[STEP] = uuid.uuid4().hex


def end_processes_of_step():
    """A job outlives its tracer, and Hydra's ranks their launcher, in sessions of their own."""

    def none_was_left():
        left = marked_processes(os.environ[STEP], STEP)
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not left

    wait_until(none_was_left, "the failed test's processes are gone")


def wait_until_none_is_marked(mark):
    """Nothing is pinned, so links and maps end with the last process."""
    wait_until(lambda: not marked_processes(mark), "the tracer's processes are gone")


def probed_files(pid):
    """The files whose code differs in the process's memory."""
    files = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for *numbers, copied_kib in CODE.findall(Path(f"/proc/{pid}/smaps").read_text()):
            start, end, offset = (int(number, 16) for number in numbers)
            if copied_kib != "0":
                link = Path(f"/proc/{pid}/map_files/{start:x}-{end:x}")
                code = link.read_bytes()[offset : offset + end - start]
                memory.seek(start)
                if memory.read(len(code)) != code:
                    files.add(link.readlink().name.split(".")[0])
    return files
