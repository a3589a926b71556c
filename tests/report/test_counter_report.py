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
        "ipc": {"value": 1.5, "scaled": True, "estimated": True},
        "cache_miss_rate": {"value": None, "scaled": False, "estimated": False},
        "branch_miss_rate": {"value": 0.025, "scaled": False, "estimated": False},
        "gflops": {"value": 2.5, "scaled": False, "estimated": False},
    }
    assert first["counters"]["PAPI_TOT_INS"]["counted_share"] == 0.25
    assert first["counters"]["cache-misses"]["total"] is None


def test_counts_of_user_code_pair_only_with_each_other(tmp_path):
    totals = {"cycles:u": 200, "instructions:u": 100, "branches": 10, "branch-misses:u": 1}
    counters = [{"name": name, "total": total} for name, total in totals.items()]
    path = write_record(tmp_path / "u.mpitrace", [rank(0, counters=counters)])

    assert json_report(path)["ranks"][0]["rates"] == {
        "ipc": {"value": 0.5, "scaled": False, "estimated": False}
    }


def test_operations_of_user_code_give_gflops(tmp_path):
    counters = [{"name": "flops:u", "total": 20 * SECOND}]
    path = write_record(tmp_path / "u.mpitrace", [rank(0, counters=counters)])

    assert json_report(path)["ranks"][0]["rates"]["gflops"]["value"] == 2


def test_text(record):
    text = " ".join(mpitrace("report", record).stdout.split())

    assert "cycles 4,000 1,000 3,000" in text
    assert "PAPI_TOT_INS ~6,000 ~0 ~6,000 scaled up: it was counted for 25.0% of the time" in text
    assert "branches 800 ≥200 ≤600" in text
    assert "cache-misses n/a n/a n/a not here" in text
    assert "Instructions per cycle ~1.50, Branch misses 2.5%, GFLOP/s 5.00" in text


@pytest.mark.parametrize(
    "loss, reason",
    [
        ("counter_readings", "The kernel did not show a thread's arrival on a CPU."),
        ("counter_table", "These readings found no room"),
        ("gaps", "The monitor restarted"),
    ],
)
def test_totals_that_lost_readings_are_lower_bounds_in_every_format(tmp_path, loss, reason):
    counters = [COUNTERS[0], {"name": "instructions", "total": 3000}]
    regions = [{"path": "solve", "name": "solve", "entries": 1, "counters": counters}]
    lossy = rank(0, counters=counters, regions=regions, losses=[{"kind": loss, "count": 2}])
    path = write_record(tmp_path / "a.mpitrace", [lossy, rank(1, counters=counters)])

    text = " ".join(mpitrace("report", path).stdout.split())
    assert "cycles ≥4,000 ≥1,000 ≥3,000" in text and "solve cycles ≥2,000 ≥500 ≥1,500" in text
    assert "Instructions per cycle ~1.50" in text and f"{loss}: 2. {reason}" in text
    assert '"cycles","≥4,000","≥1,000"' in mpitrace("report", "-f", "html", path).stdout
    assert "2000 </counter><!-- lower bound -->" in mpitrace("report", "-f", "ipm-xml", path).stdout
    rows = mpitrace("report", "-f", "csv", "--table", "counters", path).stdout.splitlines()
    assert rows[1::2] == [
        '0,"cycles",2000,500,true,false,1,,true',
        '1,"cycles",2000,500,false,false,1,,false',
    ]
    first, second = json_report(path)["ranks"]
    holders = first, first["regions"]["solve"], second
    for holder, marked in zip(holders, [True, True, False]):
        assert holder["counters"]["cycles"]["total_is_lower_bound"] is marked
        assert holder["rates"]["ipc"]["estimated"] is marked
