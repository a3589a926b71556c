"""Rates and the marks on scaled or partial counters, from records with known figures."""

import pytest

from support.records import SECOND, rank, write_record
from support.tracing import json_report, mpitrace

COUNTERS = [
    {"name": "cycles", "total": 2000, "in_mpi": 500},
    {"name": "PAPI_TOT_INS", "total": 3000, "scaled": True, "counted_share": 0.25},
    {"name": "branches", "total": 400, "in_mpi": 100, "partial": True},
    {"name": "branch-misses", "total": 10},
    {"name": "cache-references", "total": 10},
    {"name": "cache-misses", "unavailable": "not here"},
    {"name": "PAPI_DP_OPS", "total": 20 * SECOND},
    {"name": "PAPI_SP_OPS", "total": 5 * SECOND},
]


@pytest.fixture
def record(tmp_path):
    return write_record(tmp_path / "a.mpitrace", [rank(n, counters=COUNTERS) for n in range(2)])


def test_json(record):
    first = json_report(record)["ranks"][0]

    assert first["rates"] == {
        "ipc": {"value": 1.5, "scaled": True},
        "cache_miss_rate": {"value": None, "scaled": False},
        "branch_miss_rate": {"value": 0.025, "scaled": False},
        "gflops": {"value": 2.5, "scaled": False},
    }
    assert first["counters"]["PAPI_TOT_INS"]["counted_share"] == 0.25
    assert first["counters"]["cache-misses"]["total"] is None


def test_counts_of_user_code_pair_only_with_each_other(tmp_path):
    totals = {"cycles:u": 200, "instructions:u": 100, "branches": 10, "branch-misses:u": 1}
    counters = [{"name": name, "total": total} for name, total in totals.items()]
    path = write_record(tmp_path / "u.mpitrace", [rank(0, counters=counters)])

    assert json_report(path)["ranks"][0]["rates"] == {"ipc": {"value": 0.5, "scaled": False}}


def test_text(record):
    text = " ".join(mpitrace("report", record).stdout.split())

    assert "cycles 4,000 1,000 3,000" in text
    assert "PAPI_TOT_INS ~6,000 ~0 ~6,000 scaled up: it was counted for 25.0% of the time" in text
    assert "branches 800 ≥200 ≤600" in text
    assert "cache-misses n/a n/a n/a not here" in text
    assert "Instructions per cycle ~1.50, Branch misses 2.5%, GFLOP/s 5.00" in text
