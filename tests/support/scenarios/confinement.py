"""A rank that confines itself."""

from support.mpis import MPICH
from support.tracing import trace_job


def check_seccomp_filter_and_a_fork_inside_a_call(folder):
    job = trace_job(folder, MPICH, 2, MPICH.build("life/confined.c"))
    assert job.stdout == "child 7\n" * 2
    for rank in job.report["ranks"]:
        calls = [rank["calls"][f"MPI_{name}"] for name in ("Barrier", "Comm_call_errhandler")]
        assert [(call["count"], call["untimed"]) for call in calls] == [(10, 0), (1, 0)]
