"""Reads what `--format perfetto` writes."""

import bisect
import json
from collections import defaultdict

from support.tracing import mpitrace


class Timeline:
    def __init__(self, *arguments):
        result = mpitrace("report", "--format", "perfetto", *arguments)
        assert result.returncode == 0, result.stderr
        self.stderr = result.stderr
        document = json.loads(result.stdout)
        self.events, self.metadata = document["traceEvents"], document["metadata"]

    def of(self, category, rank=None):
        found = [e for e in self.events if e.get("cat") == category]
        return sorted((e for e in found if rank in (None, e["pid"] - 1)), key=lambda e: e["ts"])

    def names(self, category, rank=None):
        return [event["name"] for event in self.of(category, rank) if event["ph"] != "e"]

    def arrows(self):
        """The calls at the two ends of each arrow, found by time as a viewer finds them."""
        calls, messages, ends = defaultdict(list), self.of("message"), defaultdict(dict)
        for call in self.of("call"):
            calls[call["pid"], call["tid"]].append(call)
        times = [message["ts"] for message in messages]
        for end in self.of("arrow"):
            thread = calls[end["pid"], end["tid"]]
            call = thread[bisect.bisect(thread, end["ts"], key=lambda c: c["ts"]) - 1]
            assert call["ts"] < end["ts"] < call["ts"] + call["dur"]
            near = messages[
                bisect.bisect(times, end["ts"] - 0.01) : bisect.bisect(times, end["ts"] + 0.01)
            ]
            own = [message for message in near if message["tid"] == end["tid"]]
            ends[end["id"]][end["ph"]] = {**call, "args": (own or [call])[0]["args"]}
        return [(pair["s"], pair["f"]) for pair in ends.values()]

    def sizes_with_arrows(self):
        """Checks that every arrow joins the two ends of one message."""
        sizes = []
        for send, receive in self.arrows():
            sent, received = send["args"], receive["args"]
            assert received.get("bytes_received", sent["bytes_sent"]) == sent["bytes_sent"]
            assert (sent["peer"], received["peer"]) == (receive["pid"] - 1, send["pid"] - 1)
            assert (sent["tag"], sent["communicator"]) == (
                received["tag"],
                received["communicator"],
            )
            sizes.append(sent["bytes_sent"])
        return sorted(sizes)
