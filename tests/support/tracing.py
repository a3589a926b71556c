"""Runs mpitrace as a user does."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.mpis import MPITRACE

TIMEOUT_S = 90
# For the tests of what the probes do when no agent takes over from them.
PROBES_ALONE = ("--recorder", "probes")


def mpitrace(*arguments, prefix=(), **options):
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT_S, **options}
    return subprocess.run([*prefix, MPITRACE, *map(str, arguments)], check=False, **options)


def json_report(*records):
    result = mpitrace("report", "--format", "json", *records)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@dataclass
class Traced:
    status: int
    stdout: str
    stderr: str
    record: Path

    @property
    def report(self):
        assert self.record.exists(), self.stderr
        return json_report(self.record)


def trace(folder, command, env=None, options=("--exact",), status=0, prefix=()):
    """Runs the command under `mpitrace run` in folder, and checks its exit status."""
    record = folder / "job.mpitrace"
    arguments = ["run", "-o", record, *options, "--", *command]
    result = mpitrace(*arguments, prefix=prefix, env=env, cwd=folder)
    assert status is None or result.returncode == status, result.stderr
    return Traced(result.returncode, result.stdout, result.stderr, record)


def trace_job(folder, mpi, ranks, *command, **options):
    return trace(folder, mpi.launch(ranks, *command), mpi.environment(), **options)
