"""Whatever a job passes to MPI, and whatever it is called, the tracer goes on."""

import csv
import io
import json
import os
import shutil
from xml.etree import ElementTree

import pytest

from support.known_answers import nonsense_program
from support.schema import schema_errors
from support.tracing import mpitrace, trace

PARSERS = {
    "json": json.loads,
    "perfetto": json.loads,
    "ipm-xml": ElementTree.fromstring,
    "csv": lambda text: list(csv.reader(io.StringIO(text), strict=True)),
    **dict.fromkeys(["text", "html", "ipm", "line"], str),
}


@pytest.mark.parametrize("options", [["--leaks", "--trace"], ["--check-buffers"]], ids=" ".join)
def test_wild_handles_huge_counts_and_odd_names(tmp_path, mpi, options):
    program = tmp_path / os.fsdecode(b"a <b> ) R 1\n\"&'\xff\x1b[2J")
    shutil.copy(nonsense_program(mpi), program)
    job = trace(tmp_path, [program], mpi.environment(), options=["--exact", *options])
    report = job.report
    assert (job.stdout, report["job"]["complete"], schema_errors(report)) == ("done\n", True, [])
    calls = report["ranks"][0]["calls"]
    counts = [calls[f"MPI_{name}"]["count"] for name in ("Barrier", "Send", "Startall", "Bcast")]
    assert counts == [4, 20, 5, 6]
    assert calls["MPI_Isend"]["bytes_sent"] == 0
    assert calls["MPI_Bcast"]["bytes_sent"] is None
    for name, parse in PARSERS.items():
        result = mpitrace("report", "--format", name, job.record)
        assert result.returncode == 0 and parse(result.stdout), name
        assert "\x1b" not in result.stdout + job.stderr, name
