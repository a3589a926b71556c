"""The figures and thresholds of the advice, on records with known answers."""

import pytest

from support.records import SECOND, call, frame, rank
from support.tracing import json_report, mpitrace

FRAMES = [frame("/src/app.c", 12)]


def advice(path):
    return json_report(path)["advice"]


def stakes(path):
    return [(each["rule"], each["time_at_stake_ns"]) for each in advice(path)]


def receiving(time_ns, count=1):
    wait = {"call": "MPI_Recv", "stack": 0, "blocking": True, "receives": True, "source": 1}
    return {"awaited": [{**wait, "count": count, "time_ns": time_ns}]}


def test_advice_is_ranked_by_time_at_stake(record):
    queues = [{"comm": "world", "peer": 1, "most_unexpected": 100}]
    polls = [call("MPI_Iprobe", 5000, 2 * SECOND)]
    waiting = rank(0, mpi_ns=8 * SECOND, calls=polls, queues=queues, **receiving(6 * SECOND))
    path = record(waiting, rank(1), frames=FRAMES)
    assert stakes(path) == [
        ("load_imbalance", 4 * SECOND),
        ("late_sender", 3 * SECOND - 25_000),
        ("busy_polling", SECOND),
        ("growing_queue", None),
    ]
    late = advice(path)[1]
    assert (late["file"], late["line"], late["ranks"]) == ("/src/app.c", 12, [1])
    assert (late["share"], late["estimated"]) == (pytest.approx(0.3, abs=1e-4), True)
    full = mpitrace("report", path).stdout
    assert "  1. Load imbalance: rank 1 is late (4.00 s per rank, 40.0% of the run)\n" in full
    assert "     Rank 1 spends 10.0 s outside MPI, against a mean of 6.00 s.\n" in full
    assert "     MPI_Recv at app.c:12 in main\n     Try: Send as soon" in full
    terse = mpitrace("report", "--report", "terse", path).stdout
    assert "  3. Busy polling" in terse and "  4. " not in terse and "Try:" not in terse


@pytest.mark.parametrize(
    "wall_ns, mpi_ns, expected",
    [
        (10 * SECOND, SECOND, [("load_imbalance", SECOND // 2)]),
        (10 * SECOND, SECOND - 1000, []),
        (SECOND // 100, SECOND // 100, []),
    ],
)
def test_little_time_gives_no_advice(record, wall_ns, mpi_ns, expected):
    path = record(rank(0, wall_ns=wall_ns, mpi_ns=mpi_ns), rank(1, wall_ns=wall_ns))
    assert stakes(path) == expected


def test_ranks_watched_for_different_times_are_not_imbalanced(record):
    assert advice(record(rank(0, saw_init=False, wall_ns=SECOND), rank(1, saw_init=False))) == []


def test_imbalance_is_an_estimate_if_calls_went_unprobed(record):
    (only,) = advice(record(rank(0, mpi_ns=4 * SECOND), rank(1), unprobed=["local", "p2p"]))
    assert only["estimated"]
    assert only["evidence"][1] == "Calls that were not probed count as outside MPI."


def test_a_long_transfer_is_not_a_late_sender(record):
    sender = rank(1, mpi_ns=4 * SECOND, peers=[{"rank": 0, "messages": 1, "bytes": 10**9}])
    receiver = rank(0, mpi_ns=4 * SECOND, **receiving(4 * SECOND))
    assert advice(record(receiver, sender, frames=FRAMES)) == []


@pytest.mark.parametrize(
    "sent_bytes, expected", [(0, [("late_receiver", 2 * SECOND - 25_000)]), (10**9, [])]
)
def test_a_long_transfer_is_not_a_late_receiver(record, sent_bytes, expected):
    peers = [{"rank": 1, "messages": 1, "bytes": sent_bytes}]
    sender = rank(0, mpi_ns=4 * SECOND, calls=[call("MPI_Send", 1, 4 * SECOND)], peers=peers)
    assert stakes(record(sender, rank(1, mpi_ns=4 * SECOND))) == expected


@pytest.mark.parametrize(
    "cost_ns, expected", [(SECOND, [("load_imbalance", 2 * SECOND)]), (4 * SECOND, [])]
)
def test_a_rank_that_the_tracer_delayed_is_not_blamed(record, cost_ns, expected):
    delayed = rank(1, overhead={"probe_hits": 1000, "cost_ns": cost_ns})
    assert stakes(record(rank(0, mpi_ns=4 * SECOND), delayed)) == expected


@pytest.mark.parametrize(
    "live, grows",
    [
        ([10, 50, 90, 130], True),
        ([10, 50, 90, 130, 130], True),
        ([10, 20, 30, 40], False),
        ([10, 900, 900, 900, 900], False),
        ([10, 300, 600, 900, 0], False),
        ([10, 900], False),
    ],
)
def test_only_a_lasting_rise_is_growth(record, live, grows):
    series = {"epoch_ns": SECOND, "wall_ns": [SECOND] * len(live)}
    series["handles"] = [{"kind": "request", "live": live}]
    assert stakes(record(rank(0, series=series))) == [("growing_handles", None)] * grows


@pytest.mark.parametrize("preemptions, expected", [(500, [("shared_cores", 5 * SECOND)]), (5, [])])
def test_ranks_that_sleep_on_one_core_do_not_compete(record, preemptions, expected):
    used = {"known": True, "cpus": "3", "user_ns": 5 * SECOND, "involuntary_switches": preemptions}
    assert stakes(record(rank(0, resources=used), rank(1, resources=used))) == expected
