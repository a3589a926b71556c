"""What `make check` runs on each of Debian's kernels."""

import pytest

from support.mpis import MPICH
from support.scenarios.calls import run_and_check
from support.scenarios.counters import check_only_hidden_switches_are_lost
from support.tracing import trace, trace_job


def test_counts_bytes_peers_and_lines(folder):
    run_and_check(folder, MPICH, "p2p", 2)


def test_the_basic_programs_load(folder):
    """Linux 6.1 limits the stack as 5.15 does, which later kernels have eased."""
    options = ["-v", "--leaks", "--trace", "--stack-depth", "3", "--pcontrol", "ipm"]
    job = trace(folder, ["true"], {"MPITRACE_WITHOUT": "bpf_loop"}, options)
    assert "loading the basic programs" in job.stderr


def test_every_feature_at_once(folder, checks_buffers):
    if not checks_buffers:
        pytest.skip("--check-buffers is refused before Linux 6.1")
    options = ["--exact", "--leaks", "--check-buffers", "--trace", "--stack-depth", "3"]
    options += ["-e", "page-faults"]
    report = trace_job(folder, MPICH, 2, MPICH.build("buffers/steady.c"), options=options).report
    assert (report["buffers"]["buffers"], report["buffers"]["compared_bytes"]) == (8, 32)
    assert {finding["kind"] for finding in report["findings"]} == {
        "buffer_freed",
        "buffer_overlap",
        "receive_buffer_read",
        "send_buffer_written",
    }
    assert [(leak["kind"], leak["count"]) for leak in report["leaks"]] == [("datatype", 2)]
    check_only_hidden_switches_are_lost(report)
    for rank in report["ranks"]:
        calls = [rank["calls"][f"MPI_{name}"] for name in ("Send", "Isend", "Wait")]
        assert [(call["count"], call["bytes_sent"]) for call in calls] == [(2, 16), (2, 24), (4, 0)]
    assert all(rank["counters"]["page-faults"]["total"] > 0 for rank in report["ranks"])
    assert report["trace"]["files"] == ["job.mpitrace.trace"]
