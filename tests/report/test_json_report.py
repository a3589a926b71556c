from support.records import SECOND, call, frame, rank
from support.tracing import json_report

LARGEST = 2**64 - 1


def subset(found, *names):
    return tuple(found[name] for name in names)


def test_exact_call(record):
    send = call("MPI_Send", 3, 900, min_ns=100, max_ns=500, bytes_sent=str(LARGEST))
    send.update(latency_ns=[7, 1, 0, 2], message_bytes=[43, 3])
    report = json_report(record(rank(0, mpi_ns=900, calls=[send])))
    assert subset(report, "schema", "leaks", "findings", "lost") == (1, [], [], {})
    job = subset(report["job"], "id", "command", "size", "complete", "wall_ns", "missing_ranks")
    assert job == ("4711", "./app", 1, True, 10 * SECOND, [])
    only = report["ranks"][0]
    assert subset(only, "regions", "counters", "open_call", "resources") == ({}, {}, None, None)
    assert only["calls"]["MPI_Send"] == {
        "class": "p2p",
        "count": 3,
        "time_ns": 900,
        "bytes_sent": LARGEST,
        "bytes_received": 0,
        "estimated": False,
        "time_error_ns": 0,
        "count_is_lower_bound": False,
        "min_ns": 100,
        "max_ns": 500,
        "untimed": 0,
        "bytes_sent_seen": LARGEST,
        "bytes_received_seen": 0,
        "bytes_posted_unseen": 0,
        "hidden_receives": 0,
        "unsized": 0,
        "time_is_lower_bound": False,
        "sent_is_lower_bound": False,
        "received_is_lower_bound": False,
        "latency_histogram_is_partial": False,
        "size_histogram_is_partial": False,
        "latency_histogram": [
            {"from": 64, "to": 128, "count": 1},
            {"from": 256, "to": 512, "count": 2},
        ],
        "size_histogram": [{"from": 2**42, "to": None, "count": 3}],
    }


def test_unknown_is_null_and_estimates_are_marked(record):
    calls = [
        call("MPI_Recv", 2, 5, bytes_received=8, hidden_receives=1, hidden_capacity_bytes=64),
        call("MPI_Send", 2, 5, bytes_sent=4, unsized=1),
        call("MPI_Test", 7, 10, partial=True, sampled_ns=90, sampled_error_ns=9),
    ]
    sampled = rank(0, calls=calls, mpi_ns=20, mpi_sampled_ns=90, mpi_sampled_error_ns=9)
    only = json_report(record(sampled))["ranks"][0]
    receive, send, test = only["calls"].values()
    assert subset(receive, "bytes_received", "bytes_received_seen") == (None, 8)
    assert subset(receive, "bytes_posted_unseen", "bytes_sent", "min_ns") == (64, 0, None)
    assert subset(send, "bytes_sent", "bytes_received", "bytes_sent_seen") == (None, None, 4)
    assert subset(test, "time_ns", "time_error_ns", "estimated") == (100, 9, True)
    assert test["count_is_lower_bound"] and only["peers_are_lower_bounds"]
    assert subset(only, "mpi_ns", "estimated", "mpi_error_ns") == (110, True, 9)


def test_sites_on_one_line_are_one_site(record):
    frames = [frame("a.c", 5, offset=1), frame("a.c", 5, offset=2), frame("a.c", 6)]
    sites = [
        {"call": "MPI_Send", "stack": stack, "count": 1, "time_ns": ns, "min_ns": ns, "max_ns": ns}
        for stack, ns in [(2, 4), (0, 2), (1, 3)]
    ] + [{"call": "MPI_Send", "count": 9}]
    found = json_report(record(rank(0, sites=sites), frames=frames))["ranks"][0]["sites"]
    assert [subset(site, "file", "line", "count", "time_ns", "min_ns") for site in found] == [
        ("a.c", 5, 2, 5, 2),
        ("a.c", 6, 1, 4, 4),
        (None, None, 9, 0, None),
    ]


def test_peers_and_open_calls(record):
    peers = [{"rank": peer, "messages": 1, "bytes": 8} for peer in (1, -1, 0)]
    ranks = json_report(
        record(
            rank(1, open_call={"name": "MPI_Barrier", "peer": -1, "tag": -1}),
            rank(0, peers=peers, open_call={"name": "MPI_Recv", "peer": -2, "tag": 0}),
        )
    )["ranks"]
    assert [peer["rank"] for peer in ranks[0]["peers"]] == [0, 1, None]
    assert [subset(each["open_call"], "name", "peer", "tag") for each in ranks] == [
        ("MPI_Recv", "any", 0),
        ("MPI_Barrier", None, None),
    ]


def test_leaks_findings_and_losses_are_summed_over_ranks(record):
    problems = {
        "handles": [{"kind": "request", "made": 4}, {"kind": "group", "tracked": True, "made": 2}],
        "leaks": [
            {"kind": "group", "call": "MPI_Comm_group", "stack": 0, "count": 2},
            {"kind": "request", "call": "MPI_Isend", "stack": 0, "count": 4},
        ],
        "findings": [{"kind": "double_free", "is_error": True, "stack": 0, "count": 1}],
        "losses": [{"kind": "handles", "count": 5}],
    }
    ranks = rank(0, **problems), rank(1, saw_finalize=False, **problems), rank(2, **problems)
    report = json_report(record(*ranks, frames=[frame("a.c", 12)], leaks_listed=True))
    assert [
        subset(each, "kind", "count", "line", "proven", "ranks") for each in report["leaks"]
    ] == [
        ("group", 4, 12, True, [0, 2]),
        ("group", 2, 12, False, [1]),
    ]
    assert [subset(each, "severity", "count", "line", "origin") for each in report["findings"]] == [
        ("error", 3, 12, None)
    ]
    assert subset(report, "lost", "leaks_partial") == ({"handles": 15}, True)
    handles = report["ranks"][0]["handles"]
    assert (handles["request"]["live"], handles["group"]["live"]) == (None, 2)


def test_version_1_summed_the_time_of_threads(record):
    ranks = rank(0, mpi_ns=2 * SECOND), rank(1, mpi_ns=18 * SECOND, mpi_threads=3)
    report = json_report(record(*ranks, version=1))
    assert [each["mpi_ns"] for each in report["ranks"]] == [2 * SECOND, 6 * SECOND]
    assert subset(report["job"], "mpi_share", "imbalance") == (0.4, 0.25)


def test_shares_leave_out_the_time_of_tracing(record):
    ranks = rank(0, mpi_ns=SECOND, tracing_ns=5 * SECOND), rank(1, mpi_ns=2 * SECOND)
    job = json_report(record(*ranks))["job"]
    assert subset(job, "mpi_share", "tracing_share", "imbalance") == (0.2, 0.25, 0.25)


def test_any_bytes_stay_text(record):
    named = rank(0, host={"base64": "Yf9i"}, calls=[call('"\\\x1b日😀', 1, 1)])
    only = json_report(record(named))["ranks"][0]
    assert (only["host"], list(only["calls"])) == ("a\ufffdb", ['"\\\x1b日😀'])
