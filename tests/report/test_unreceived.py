"""The lines of messages that were never received, when the ranks ran on several nodes."""

from support.records import frame, rank
from support.tracing import json_report, mpitrace

ANY = -2
CERTAIN, PERHAPS = "message_never_received", "message_perhaps_never_received"


def route(peer, messages, tag, **more):
    tags = (~tag & 0xFFFFFFFF) << 32 | tag
    return {"peer": peer, "messages": messages, "tags": str(tags), "comm_id": 1, **more}


def send(line, messages, tag, **more):
    return route(0, messages, tag, call="MPI_Send", stack=line - 1, **more)


def nodes(record, receives, *sends, **header):
    frames = [frame("app.c", line) for line in (1, 2, 3)]
    ranks = [rank(0, receives=receives)]
    ranks += [rank(number, sends=each) for number, each in enumerate(sends, 1)]
    header = {"size": len(ranks), "frames": frames, **header}
    return [
        record({**each, "routes_are_whole": True}, name=f"n{each['rank']}", **header)
        for each in ranks
    ]


def found(paths):
    findings = json_report(*paths)["findings"]
    return sorted((each["line"], each["kind"], each["count"], each["ranks"]) for each in findings)


def test_it_takes_every_node(record):
    paths = nodes(record, [route(1, 5, 7)], [send(1, 5, 7), send(2, 2, 8)], leaks_listed=True)
    assert found(paths) == [(2, CERTAIN, 2, [1])]
    assert found(paths[1:]) == []
    assert mpitrace("report", "--error-exitcode", "3", *paths).returncode == 3


def test_an_unknown_sender_leaves_the_line_in_doubt(record):
    paths = nodes(record, [route(ANY, 2, 7)], [send(1, 1, 7), send(3, 1, 8)], [send(2, 2, 7)])
    assert found(paths) == [
        (1, PERHAPS, 1, [1]),
        (2, PERHAPS, 1, [2]),
        (3, CERTAIN, 1, [1]),
    ]


def test_of_like_messages_the_last_are_left(record):
    sends = [send(1, 4, 7, first_ns=1, last_ns=8), send(2, 4, 7, first_ns=2, last_ns=7)]
    sends.append(send(3, 2, 7, first_ns=9, last_ns=10))
    assert found(nodes(record, [route(1, 7, 7)], sends)) == [
        (1, CERTAIN, 1, [1]),
        (3, CERTAIN, 2, [1]),
    ]


def test_it_says_why_it_did_not_look(record):
    def reason(*paths):
        why = json_report(*paths)["messages_unchecked"]
        text = " ".join(mpitrace("report", *paths).stdout.split())
        assert (f"were not looked for, since {why}." in text) == ("not looked" in text) == bool(why)
        return why

    paths = nodes(record, [route(1, 5, 7)], [send(1, 5, 7)], leaks_listed=True)
    header = {"name": "other", "size": 2, "leaks_listed": True}
    assert reason(*paths) is None
    assert reason(paths[0]) == "the records of some ranks are missing"
    assert reason(paths[0], record(rank(1), **header)) == "not every send and receive was counted"
    assert reason(paths[0], record(rank(1, saw_finalize=False), **header)) == (
        "not every rank was seen from MPI_Init to the end of MPI_Finalize"
    )
