"""The tracer itself under ASan and UBSan, which end it with a status that no check expects."""

import pytest

from support import live, nodes, tracing
from support.mpis import MPICH, SANITIZED
from support.scenarios.attach import check_launcher_until_the_job_ends
from support.scenarios.calls import check
from support.scenarios.monitor import check_finds_jobs_and_tells_them_apart

pytestmark = pytest.mark.skipif(not SANITIZED, reason="`make check` builds the sanitized tracer")


@pytest.fixture(autouse=True)
def sanitized_tracer(monkeypatch):
    """A tracer leaves much to its exit, so leaks are not looked for."""
    for module in (live, nodes, tracing):
        monkeypatch.setattr(module, "MPITRACE", SANITIZED / "mpitrace")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")


def test_run(tmp_path):
    options = ["--exact", "--leaks", "--trace", "--stack-depth", "3", "-e", "page-faults"]
    job = tracing.trace_job(tmp_path, MPICH, 2, MPICH.build("calls/p2p.c"), options=options)
    assert "Sanitizer" not in job.stderr
    check(tmp_path, job.report, 2)


def test_attach(tmp_path):
    check_launcher_until_the_job_ends(tmp_path, MPICH)


def test_monitor():
    with nodes.cluster() as make_node:
        check_finds_jobs_and_tells_them_apart(make_node(), MPICH).stop()
