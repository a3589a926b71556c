"""Under --check-buffers, a window's memory and operations must be in order when it is freed."""

import pytest

from support.known_answers import marked_line
from support.mpis import only_in_longer_checks
from support.tracing import trace_job

SOURCE = "buffers/windows.c"
FAULTS = [
    ("window_memory_freed", "freed", "on the heap", [0, 1]),
    ("window_memory_freed", "not detached", "attached", [0, 1]),
    ("window_memory_out_of_scope", "returned", "on the stack", [0, 1]),
]


@pytest.mark.parametrize("recorder", ["probes", "agent"])
@pytest.mark.parametrize("put", ["put", "flushed locally"])
def test_only_the_faults_are_found(tmp_path, mpi, recorder, put):
    only_in_longer_checks(mpi.family == "mpich" or (put, recorder) == ("flushed locally", "probes"))
    faults = [*FAULTS, ("window_freed_while_active", "without a fence", put, [1])]
    command = [mpi.build(SOURCE), *([] if put == "put" else ["locally"])]
    options = ["--check-buffers", "--recorder", recorder]
    # MPICH may end the job at the last fault.
    job = trace_job(tmp_path, mpi, 2, *command, options=options, status=None)
    findings = sorted(job.report["findings"], key=lambda finding: finding["line"])
    assert [
        (each["kind"], each["line"], each["origin"]["line"], each["ranks"]) for each in findings
    ] == [
        (kind, marked_line(SOURCE, line), marked_line(SOURCE, origin), ranks)
        for kind, line, origin, ranks in faults
    ]
