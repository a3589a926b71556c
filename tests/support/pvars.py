"""A job that holds its queues still, and `mpitrace pvar` on it."""

import contextlib
import json
import subprocess
from collections import defaultdict

from support.live import background, wait_until
from support.tracing import TIMEOUT_S, mpitrace

UNEXPECTED, POSTED = "pml_ob1_unexpected_msgq_length", "pml_ob1_posted_recvq_length"


class HeldJob:
    """Rank 0 of tests/programs/pvar/queues.c, and what MPI_T told it."""

    def __init__(self, process):
        self.process, self.variables, self.values = process, {}, defaultdict(dict)
        for line in process.stdout:
            kind, *words = line.split() or [""]
            if kind == "variable":
                self.variables[words[0]] = [int(word) for word in words[1:]]
            elif kind == "value":
                self.values[words[0]][words[1]] = [int(word) for word in words[2:]]
            elif kind == "ready":
                self.pid, self.reversed_handle = map(int, words)
                return
        raise AssertionError(process.stderr.read())

    def damage(self, target, word, value):
        print(target, word, value, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def finish(self):
        stderr = self.process.communicate(timeout=TIMEOUT_S)[1]
        assert self.process.returncode == 0, stderr
        return stderr


@contextlib.contextmanager
def held_job(command, **options):
    with background(command, stdin=subprocess.PIPE, **options) as process:
        yield HeldJob(process)


def read(pid, *arguments, **options):
    result = mpitrace("pvar", "read", "--format", "json", pid, *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def await_calls(pids, *functions):
    """Until the tracer has seen each rank enter its function."""
    for pid, function in zip(pids, functions, strict=True):
        wait_until(
            lambda: function in read(pid, "mpitrace_current_call").values(),
            f"{pid} is in {function}",
        )


def refusal(*arguments, status=1, **options):
    result = mpitrace("pvar", *arguments, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def parse_listing(text):
    """The lines of `ompi_info --parsable` about variables, by name and key."""
    variables = defaultdict(dict)
    for line in text.splitlines():
        fields = line.split(":", 6)
        if fields[3:4] == ["pvar"]:
            variables[fields[4]].setdefault(fields[5], []).append(line)
    return variables
