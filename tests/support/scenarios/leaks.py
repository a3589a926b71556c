"""Programs that leak, and their twins that do not."""

from collections import Counter


from support.known_answers import count_by_line, expected_ranks
from support.tracing import trace_job

LEAKS = ("--leaks",)


def expected_by_line(folder, fact):
    return Counter(
        (kind, call, file, int(line))
        for rank in expected_ranks(folder)
        for call, file, line, kind in rank.facts[fact]
    )


def check_twin(folder, mpi, name, ranks, mode, *arguments, status=0):
    program = mpi.build(f"leaks/{name}.c")
    job = trace_job(folder, mpi, ranks, program, mode, *arguments, options=LEAKS, status=status)
    report = job.report
    expected = expected_by_line(folder, "leaked")
    assert bool(expected) == (mode == "leak")
    assert count_by_line(report["leaks"], "kind", "call") == expected
    assert not any(leak["uncertain"] for leak in report["leaks"])
    assert (report["findings"], report["lost"]) == ([], {})
    return report


def check_totals(folder, report):
    for rank, answer in zip(report["ranks"], expected_ranks(folder), strict=True):
        made = Counter(kind for *_, kind in answer.facts["made"] + answer.facts["leaked"])
        freed = Counter(kind for *_, kind in answer.facts["freed"])
        assert {
            kind: [rank["handles"][kind][field] for field in ("made", "freed", "live")]
            for kind in made
        } == {kind: [made[kind], freed[kind], made[kind] - freed[kind]] for kind in made}


def check_objects(folder, mpi, mode):
    report = check_twin(folder, mpi, "objects", 2, mode)
    check_totals(folder, report)
    for rank in report["ranks"]:
        peaks = {kind: rank["handles"][kind]["peak"] for kind in ("communicator", "datatype", "op")}
        assert peaks == {"communicator": 9, "datatype": 5, "op": 1}
    blocks = [leak["bytes"] for leak in report["leaks"] if leak["kind"] == "memory"]
    assert blocks == ([2 * (1000 + 1024)] if mode == "leak" else [])
