"""Timelines of records that have no trace, and the options of --trace."""

import struct

import pytest

from support.records import SECOND, rank, write_record
from support.timeline import Timeline
from support.tracing import mpitrace

HOSTILE = '"}]</script>\\\x1b[2J'


def test_a_record_without_a_trace(tmp_path):
    first = rank(
        0,
        host=HOSTILE,
        start_unix_ns=50 * SECOND,
        series={"wall_ns": [4 * SECOND, 6 * SECOND], "mpi_ns": [1, 2]},
        regions=[{"path": HOSTILE, "name": HOSTILE, "entries": 3, "wall_ns": 9}],
        tags=[{"name": HOSTILE, "count": 5, "first_ns": 1500, "last_ns": 2001}],
    )
    hung = {"name": "MPI_Recv", "peer": 0, "tag": 7, "elapsed_ns": SECOND}
    third = rank(2, start_unix_ns=51 * SECOND, saw_finalize=False, open_call=hung)
    timeline = Timeline(write_record(tmp_path / "a.mpitrace", [first, third], size=4))
    assert "record with --trace" in timeline.stderr
    assert timeline.metadata["complete"] is False
    tracks = [e["args"]["name"] for e in timeline.events if e["name"] == "process_name"]
    assert tracks == [f"rank 0 ({HOSTILE})", "rank 2 (n1)"]
    assert [(e["ts"], e["dur"]) for e in timeline.of("rank")] == [(0, 1e7), (1e6, 1e7)]
    assert timeline.of("rank")[0]["args"]["regions"][HOSTILE]["entries"] == 3
    assert [(e["ts"], e["args"]["mpi_ns"]) for e in timeline.of("epoch")] == [(0, 1), (4e6, 2)]
    assert [(e["name"], e["ts"]) for e in timeline.of("tag")] == [(HOSTILE, 1.5), (HOSTILE, 2.001)]
    assert [(e["ph"], e["ts"]) for e in timeline.of("open_call")] == [("b", 1e7), ("e", 1.1e7)]


def trace_entry(kind, tracee_id=0, start_ns=0):
    return struct.pack(
        "<5Q2I2iIH2B", start_ns, start_ns, 0, 0, 0, tracee_id, 1, -1, -1, 0, 1, kind, 0
    )


@pytest.mark.parametrize("version, key", [(1, "serial"), (2, "serial"), (2, "tracee_id")])
def test_each_rank_finds_its_events_in_every_version(tmp_path, version, key):
    a_call, a_name = 1, 8
    trace = struct.pack("<16sI44s", b"mpitrace events", 1, b"run")
    trace += trace_entry(a_name) + b"MPI_Send".ljust(128, b"\0")
    trace += trace_entry(a_call, 7, 1000) + trace_entry(a_call, 9, 2000) * 2
    (tmp_path / "a.trace").write_bytes(trace)
    file = {"file": "a.trace", "id": "run", "file_bytes": len(trace)}
    ranks = [rank(0, timeline={**file, key: 7}), rank(1, timeline={**file, key: 9})]
    timeline = Timeline(write_record(tmp_path / "a.mpitrace", ranks, version=version))
    assert timeline.names("call", 0) == ["MPI_Send"]
    assert timeline.names("call", 1) == ["MPI_Send"] * 2


def test_a_record_without_ranks(tmp_path):
    assert Timeline(write_record(tmp_path / "a.mpitrace", [])).events == []


@pytest.mark.parametrize(
    "options, message",
    [
        (["--trace=MPI_Sned"], "--trace: 'MPI_Sned' is no MPI function or class; did you mean"),
        (["--trace-limit=lots"], "--trace-limit: 'lots' is not a size"),
        (["--trace-limit=100"], "--trace-limit: '100' is not a size"),
        (["--trace-regions= ,"], "--trace-regions: the list is empty"),
        (["--trace-regions=" + "a," * 33], "more than the limit of 32 regions"),
        (["--trace-from=2s", "--trace-to=1s"], "--trace-to must come after --trace-from"),
        (["--trace", "--mode=sample"], "--trace needs call probes"),
    ],
)
def test_bad_options(options, message):
    result = mpitrace("run", *options, "--", "true")
    assert result.returncode == 2
    assert message in result.stderr
