"""The verdict on a job whose ranks stood still on several nodes."""

from support.records import SECOND, rank
from support.tracing import json_report, mpitrace

WAIT_FOR_ALL = 2


def receiving(number, peer, since_s=100, seen_s=110, ran_s=0):
    comm = {"members": 1, "id": 1, "size": 2, "name": "MPI_COMM_WORLD"}
    receive = {"comm": comm, "peer": peer, "tid": 1}
    stall = {"since_unix_ns": since_s * SECOND, "seen_unix_ns": seen_s * SECOND, "ran": True}
    stall["ran_unix_ns"] = ran_s * SECOND
    stall["calls"] = [{"name": "MPI_Recv", "tid": 1, "kind": WAIT_FOR_ALL, "root": -1}]
    stall.update(pending_is_whole=True, awaited=[receive], pending=[receive])
    return rank(number, host=f"n{number}", saw_finalize=False, end="signalled", stall=stall)


def verdict(record, *ranks):
    paths = [record(each, name=each["host"], size=2) for each in ranks]
    hang = json_report(*paths)["hang"]
    assert ("Deadlock: ranks 0-1" in mpitrace("report", *paths).stdout) == hang["deadlock"]
    return hang["deadlock"], hang["cycle"]


def test_a_cycle_over_two_nodes_needs_both(record):
    assert verdict(record, receiving(0, 1), receiving(1, 0)) == (True, [0, 1])
    assert verdict(record, receiving(0, 1)) == (False, [])


def test_a_look_before_the_other_came_to_rest_proves_nothing(record):
    assert verdict(record, receiving(0, 1), receiving(1, 0, 110, 120)) == (False, [])


def test_a_rank_that_has_finalized_will_never_send(record):
    assert verdict(record, receiving(0, 1), rank(1, start_unix_ns=90 * SECOND)) == (True, [0, 1])
    assert verdict(record, receiving(0, 1), rank(1, start_unix_ns=105 * SECOND)) == (False, [])


def test_a_rank_that_is_still_finalizing_may_send(record):
    finalizing = rank(1, start_unix_ns=90 * SECOND, saw_finalize=False, began_finalize=True)
    assert verdict(record, receiving(0, 1), finalizing) == (False, [])


def test_a_rank_that_was_stopped_may_have_its_message(record):
    assert verdict(record, receiving(0, 1, ran_s=106), receiving(1, 0, 105)) == (True, [0, 1])
    assert verdict(record, receiving(0, 1, ran_s=101), receiving(1, 0, 105)) == (False, [])
