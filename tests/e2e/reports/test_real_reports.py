"""The schema, CSV and diff on the records of real runs."""

import csv
import io
import json

from support.mpis import OPEN_MPI
from support.schema import schema_errors
from support.tracing import mpitrace, trace_job

MELT = "/usr/share/lammps/examples/melt/in.melt"


def test_melt_on_one_rank_and_on_two(tmp_path):
    def melt(ranks, *options):
        folder = tmp_path / str(ranks)
        folder.mkdir()
        return trace_job(folder, OPEN_MPI, ranks, "lmp", "-in", MELT, options=("--exact", *options))

    one, two = melt(1), melt(2, "--leaks", "-e", "page-faults")
    assert schema_errors(one.report) == schema_errors(two.report) == []

    rows = csv.DictReader(io.StringIO(mpitrace("report", "--format", "csv", two.record).stdout))
    assert sum(int(row["bytes_sent"]) for row in rows if row["call"] == "MPI_Send") == 60_147_096

    diff = json.loads(mpitrace("diff", "--format", "json", one.record, two.record).stdout)
    counts = {function["name"]: function["count"] for function in diff["functions"]}
    assert (counts["MPI_Send"]["a"]["value"], counts["MPI_Send"]["b"]["value"]) == (0, 1017)
    assert counts["MPI_Allreduce"]["verdict"] == "same"
    reductions = [site for site in diff["sites"] if site["name"] == "MPI_Allreduce"]
    assert {site["count"]["verdict"] for site in reductions} == {"same"}
