"""The cells of --format csv."""

import csv
import io

import pytest

from support.records import SECOND, call, frame, rank
from support.tracing import mpitrace


def rows(path, table):
    result = mpitrace("report", "--format", "csv", "--table", table, path)
    assert result.returncode == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout)))[1:]


def lines(path, table):
    return [",".join(row) for row in rows(path, table)]


def test_calls_are_the_default_with_unknowns_empty_and_estimates_marked(record):
    send = call("MPI_Send", 2, 30, min_ns=10, max_ns=20, bytes_sent=2**62)
    receive = call("MPI_Recv", 1, 0, untimed=1, hidden_receives=1, sampled_ns=7, sampled_error_ns=2)
    receive["partial"] = True
    path = record(rank(0, calls=[send]), rank(1, calls=[receive]))
    assert mpitrace("report", "--format", "CSV", path, text=False).stdout == (
        b"rank,call,class,count,count_is_lower_bound,time_ns,estimated,time_error_ns,min_ns,max_ns,"
        b"untimed,bytes_sent,bytes_received,bytes_sent_seen,bytes_received_seen,"
        b"time_is_lower_bound,sent_is_lower_bound,received_is_lower_bound\r\n"
        b'0,"MPI_Send","p2p",2,false,30,false,0,10,20,0,4611686018427387904,0,'
        b"4611686018427387904,0,false,false,false\r\n"
        b'1,"MPI_Recv","p2p",1,true,7,true,2,,,1,0,,0,0,false,true,true\r\n'
    )


def test_the_other_tables(record):
    site = {"call": "MPI_Send", "stack": 0, "count": 1, "time_ns": 4, "min_ns": 4, "max_ns": 4}
    only = rank(
        0,
        mpi_ns=5,
        start_unix_ns=100,
        sites=[site, site],
        peers=[{"rank": -1, "messages": 2, "bytes": 16}],
        regions=[{"path": "a/b", "depth": 1, "entries": 3, "wall_ns": 9, "calls_partial": True}],
        counters=[
            {"name": "cycles", "total": 8, "in_mpi": 2, "scaled": True, "counted_share": 0.25},
            {"name": "branches", "unavailable": "no PMU"},
        ],
        series={"epoch_ns": 10, "wall_ns": [10, 7], "mpi_ns": [5], "memory_bytes": [0, 64]},
        leaks=[{"kind": "group", "call": "MPI_Comm_group", "stack": 0, "count": 2, "made": 3}],
        findings=[{"kind": "double_free", "is_error": True, "count": 4, "origin_stack": 0}],
    )
    frames = [frame("a.c", 7, "f", offset=16), frame("m.c", 2)]
    path = record(only, frames=frames, stacks=[[0, 1]], leaks_listed=True)
    place = "a.c,7,f,/opt/app,16,m.c:2 in main"
    assert lines(path, " Sites ") == [
        f"0,MPI_Send,{place},2,false,8,false,0,4,4,0,0,0,0,0,false,false,false"
    ]
    assert lines(path, "ranks") == [
        f"0,n1,1000,,true,true,exited,0,,100,{10 * SECOND},5,false,0,1,,,,,,"
    ]
    assert lines(path, "peers") == ["0,,2,16,false"]
    assert lines(path, "regions") == ["0,a/b,1,3,9,0,0,0,false,false,true,false,0"]
    assert lines(path, "counters") == [
        "0,cycles,8,2,false,true,0.25,,false",
        "0,branches,,,false,false,,no PMU,false",
    ]
    assert lines(path, "epochs") == ["0,0,100,10,5,false,0,", "0,1,110,7,0,false,0,64"]
    assert lines(path, "leaks") == [f"0,group,MPI_Comm_group,{place},2,3,0,true,false"]
    assert lines(path, "findings") == [
        "0,double_free,error,A handle was freed that had been freed already.,,,,,,,,4,,a.c,7"
    ]


def test_a_jobs_text_stays_text(record):
    cells = {
        "=SUM(A1)": "'=SUM(A1)",
        " +1": "' +1",
        "-1": "'-1",
        "@x": "'@x",
        "＝1": "'＝1",
        "'a": "''a",
        'a,"b";é': 'a,"b";é',
        "\t=1\r\n\x1b[2J": r"\x09=1\x0d\x0a\x1b[2J",
    }
    path = record(rank(0, regions=[{"path": name} for name in cells]))
    assert [row[1] for row in rows(path, "regions")] == list(cells.values())


def test_gaps_are_warned_of(record):
    path = record(rank(0, losses=[{"kind": "peers", "count": 1}]), size=2)
    warnings = mpitrace("report", "--format", "csv", path).stderr
    assert "lacks some of the job's ranks" in warnings and "some data was lost" in warnings


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--format csv --table nodes", 2, "choose from calls, sites"),
        ("--table sites", 2, "add --format csv"),
        ("--format csv --table leaks", 1, "trace the job with --leaks"),
        ("--format csv --table peers --to 1", 1, "peers are not kept over time"),
    ],
)
def test_refusals(record, options, status, message):
    path = record(rank(0, start_unix_ns=1, series={"epoch_ns": SECOND, "wall_ns": [SECOND]}))
    result = mpitrace("report", *options.split(), path)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
