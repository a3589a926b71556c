"""Windows of time, and what is said of nodes, from records with made-up figures."""

import pytest

from support.records import SECOND, call, rank
from support.tracing import json_report, mpitrace

START = 1_700_000_000 * SECOND
TENTH = SECOND // 10


def timed_rank(number, start=START):
    """Four epochs of 1 s: sends in all, a write in the second, and estimates in the last."""
    send = call("MPI_Send", [1, 2, 3, 4], [TENTH] * 4, bytes_sent=[10, 20, 30, 40])
    send |= {"partial": [0, 0, 0, 1], "sampled_ns": [0, 0, 0, TENTH]}
    write = call("MPI_File_write", [0, 1], [0, 5 * TENTH], class_name="io")
    series = {
        "epoch_ns": SECOND,
        "wall_ns": [SECOND] * 4,
        "mpi_ns": [TENTH, 6 * TENTH, TENTH, TENTH],
        "mpi_sampled_ns": [0, 0, 0, TENTH],
        "memory_bytes": [1024, 2048, 1024],
        "calls": [send, write],
        "handles": [{"kind": "request", "live": [0, 7]}],
    }
    whole = {"peers": [{"rank": 0, "messages": 10}], "resources": {"known": True}}
    return rank(number, start_unix_ns=start, wall_ns=4 * SECOND, series=series, **whole)


@pytest.mark.parametrize(
    "options, seconds, count",
    [
        (["--from", "1", "--to", "3"], (1, 3), 5),
        (["--from", " 0 S", "--to", "2000MS"], (0, 2), 3),
        (["--from", "0.99", "--to", "2.01"], (1, 2), 2),
        (["--from", "1.4", "--to", "1.5"], (1, 2), 2),
        (["--from", "2.5"], (2, 4), 7),
        (["--to", "1h"], (0, 4), 10),
    ],
)
def test_a_window_is_made_of_whole_epochs(record, options, seconds, count):
    report = json_report(*options, record(timed_rank(0)))
    first, last = seconds
    assert report["job"]["window"] == {"from_ns": first * SECOND, "to_ns": last * SECOND}
    (only,) = report["ranks"]
    send = only["calls"]["MPI_Send"]
    assert (only["wall_ns"], len(only["epochs"])) == ((last - first) * SECOND, last - first)
    assert (send["count"], send["bytes_sent"], send["max_ns"]) == (count, 10 * count, None)
    assert send["estimated"] == only["estimated"] == (last == 4)
    assert only["peers"] is only["resources"] is report["overhead"] is None
    assert "matrix" not in report["analysis"]


def test_times_count_from_the_first_rank_to_start(record):
    report = json_report(
        "--from", "2", "--to", "3", record(timed_rank(0), timed_rank(1, START + SECOND))
    )
    assert [each["calls"]["MPI_Send"]["count"] for each in report["ranks"]] == [3, 2]


def test_the_text_report_over_time(record):
    path = record(timed_rank(0), timed_rank(1))
    rows = [" ".join(line.split()) for line in mpitrace("report", path).stdout.splitlines()]
    assert "1.00 s 2.00 s 40.0% 10.0% 50.0% 6 40 B 2.00 KiB 7" in rows
    assert "3.00 s 4.00 s ~80.0% ~20.0% ~0.0% ≥8 ≥80 B n/a 0" in rows
    window = mpitrace("report", "--from", "1", "--to", "2", path).stdout
    assert "from 1.00 s to 2.00 s of the job" in window
    assert "Top peers" not in window and "Overhead" not in window


@pytest.mark.parametrize(
    "options, ranks, status, message",
    [
        (["--from", "5"], [timed_rank(0)], 1, "which lasts 4.00 s"),
        (["--from", "1"], [rank(0)], 1, "trace with --interval"),
        (["--from", "2", "--to", "1"], [rank(0)], 2, "must end after it starts"),
        (["--from", "soon"], [rank(0)], 2, "--from"),
    ],
)
def test_a_window_that_cannot_be(record, options, ranks, status, message):
    result = mpitrace("report", *options, record(*ranks))
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_an_interval_can_be_too_short():
    result = mpitrace("run", "--interval", "1ms", "--", "true")
    assert result.returncode == 2 and "give 10ms or more" in result.stderr


@pytest.mark.parametrize(
    "lists, idle, sharing",
    [
        (["0", "1"], [], []),
        (["0-1", "0-1"], [], []),
        (["0,2", "1,3"], [], []),
        (["0", "0", "1"], [0, 1], [0, 1]),
        (["0-1", "0-1", "0-1"], [], [0, 1, 2]),
        (["0-1", "1-2", "3"], [], [0, 1]),
        (["0-1", "1-2"], [1], []),
        ([None, None, "9-0", "0-99999999999"], [], []),
    ],
)
def test_ranks_that_share_cpus(record, lists, idle, sharing):
    ranks = [
        rank(n, resources={"known": True, "cpus": cpus, "user_ns": (n not in idle) * 9 * SECOND})
        for n, cpus in enumerate(lists)
    ]
    elsewhere = rank(len(ranks), host="n2", resources=ranks[0]["resources"])
    path = record(*ranks, elsewhere)
    assert [node["ranks_sharing_cpus"] for node in json_report(path)["nodes"]] == [sharing, []]
    assert ("Shared CPUs" in mpitrace("report", "--report", "terse", path).stdout) == bool(sharing)


def test_namespaces_of_one_host_add_up(record):
    network = {
        "known": True,
        "interfaces": [{"name": "eth0", "sent_bytes": 5, "received_bytes": 1}],
    }
    path = record(rank(0, network=network), rank(1, network=network), rank(2, host="n2"))
    assert [node["network"] for node in json_report(path)["nodes"]] == [
        {"eth0": {"bytes_sent": 10, "bytes_received": 2}},
        None,
    ]
