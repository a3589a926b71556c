"""Messages that were sent and never received."""

import pytest

from support.known_answers import marked_line
from support.mpis import OPEN_MPI, only_in_longer_checks
from support.tracing import trace_job

SOURCE = "leaks/messages.c"
LEFT_OVER = [
    ("never received", "MPI_Send", 40, "from rank 1 to rank 0, tag 10"),
    ("the last with the loop's tag", "MPI_Send", 1, "from rank 2 to rank 0, tag 1"),
    ("on the wrong communicator", "MPI_Send_init", 1, "from rank 0 to rank 1, tag 1"),
]


@pytest.mark.parametrize("recorder", ["probes", "agent"])
def test_only_those_left_over_are_found(tmp_path, mpi, recorder):
    only_in_longer_checks(mpi.family == "mpich")
    if mpi.name in ("mpich5", "abi"):
        pytest.skip("MPICH 5 aborts a job that leaves messages over, traced or not")
    is_error = recorder == "probes"
    options = ["--recorder", recorder, "--error-exitcode", "3"] + ["--leaks", "--exact"] * is_error
    job = trace_job(tmp_path, mpi, 3, mpi.build(SOURCE), options=options, status=3 * is_error)
    findings = sorted(job.report["findings"], key=lambda finding: finding["line"])
    assert [(each["line"], each["call"], each["count"], each["detail"]) for each in findings] == [
        (marked_line(SOURCE, mark), *rest) for mark, *rest in LEFT_OVER
    ]
    assert {(each["kind"], each["severity"]) for each in findings} == {
        ("message_never_received", "error" if is_error else "note")
    }
    assert "from rank 1 to rank 0, tag 10" in job.stderr


def test_none_is_found_if_receives_go_uncounted(tmp_path):
    options = ["--recorder", "agent", "--skip", "MPI_Recv"]
    job = trace_job(tmp_path, OPEN_MPI, 3, OPEN_MPI.build(SOURCE), options=options)
    assert job.report["findings"] == []
