"""mpitrace diff, on records with made-up figures."""

import json

import pytest

from support.records import SECOND, call, frame, rank
from support.tracing import mpitrace

MS = SECOND // 1000


@pytest.fixture
def run(record):
    """Writes a job of like ranks under a new name."""
    names = iter("abcdef")

    def write(*calls, ranks=2, header=None, **more):
        each = (rank(number, calls=calls, **more) for number in range(ranks))
        return record(*each, name=next(names), **(header or {}))

    return write


def diff(*arguments):
    return json.loads(mpitrace("diff", "--format", "json", *arguments).stdout)


def text(*arguments):
    return " ".join(mpitrace("diff", *arguments).stdout.split())


def send(time_ms, count=10, **more):
    return call("MPI_Send", count, time_ms * MS, **more)


def sampled(time_ms, error_ms, count=10):
    return send(0, count, partial=True, sampled_ns=time_ms * MS, sampled_error_ns=error_ms * MS)


def test_means_per_rank_are_compared(run):
    wait = call("MPI_Wait", 5, SECOND)
    a = run(wait, send(1000, bytes_sent=1024), call("MPI_Scan", 1, MS))
    b = run(wait, send(1500, 20, bytes_sent=1024), ranks=4, wall_ns=8 * SECOND)
    result = diff(a, b)
    first, gone, same = result["functions"]
    assert first["time_ns"] == {
        "a": {"value": 1e9, "low": 1e9, "high": 1e9},
        "b": {"value": 1.5e9, "low": 1.5e9, "high": 1.5e9},
        "verdict": "more",
        "change": 5e8,
        "relative_change": 0.5,
        "certain_change": 5e8,
    }
    assert (first["count"]["change"], first["bytes_sent"]["verdict"]) == (10, "same")
    assert (gone["name"], gone["in_b"], gone["time_ns"]["change"]) == ("MPI_Scan", False, -MS)
    assert same["time_ns"]["verdict"] == "same" and result["threshold"] is None
    page = text(a, b)
    assert "2 in A and 4 in B. Means per rank are compared" in page
    assert "Wall time 10.0 s 8.00 s -2.00 s (20.0%)" in page
    assert "MPI_Send 1.00 s 1.50 s +500 ms (50.0%) calls per rank 10 → 20 MPI_Scan" in page
    assert "seen only in A" in page and "MPI_Wait" not in page


@pytest.mark.parametrize(
    "before, after, verdict, certain_ms, count_verdict",
    [
        (sampled(1000, 200), sampled(1300, 200, 99), "unclear", 0, "unclear"),
        (sampled(1000, 200), sampled(1500, 200), "more", 100, "unclear"),
        (send(1000), sampled(500, 100, 5), "less", -400, "unclear"),
        (send(1000), sampled(1100, 100, 11), "unclear", 0, "more"),
        (send(1000), send(500, untimed=1), "unclear", 0, "same"),
    ],
)
def test_uncertainty_is_no_change(run, before, after, verdict, certain_ms, count_verdict):
    (only,) = diff(run(before), run(after))["functions"]
    time_ns = only["time_ns"]
    assert (time_ns["verdict"], time_ns["certain_change"]) == (verdict, certain_ms * MS)
    assert only["count"]["verdict"] == count_verdict


def test_estimates_and_bounds_are_marked(run):
    a, b = run(send(1000)), run(sampled(2000, 100, 50))
    assert "1.00 s ~2.00 s ±0.10 ~+1.00 s (100.0%) calls per rank 10 → ≥50" in text(a, b)
    count = diff(a, b)["functions"][0]["count"]
    assert count["b"] == {"value": None, "low": 50, "high": None} and count["change"] is None


@pytest.mark.parametrize(
    "more, verdict",
    [
        ({"header": {"unprobed": ["MPI_Send"]}}, "unclear"),
        ({"header": {"unprobed": ["p2p except MPI_Recv"]}}, "unclear"),
        ({"header": {"unprobed": ["p2p except MPI_Send", "MPI_Ssend"]}}, "more"),
        ({"losses": [{"kind": "functions", "count": 1}]}, "unclear"),
    ],
)
def test_what_was_not_watched_is_not_zero(run, more, verdict):
    assert diff(run(**more), run(send(1000)))["functions"][0]["time_ns"]["verdict"] == verdict


def with_sites(run, *places):
    """Each place is a frame and a count."""
    sites = [
        {"call": "MPI_Send", "stack": number, "count": count, "time_ns": count * MS}
        for number, (_, count) in enumerate(places)
    ]
    return run(send(1), sites=sites, header={"frames": [place for place, _ in places]})


def at(line, count=1, file="/old/a.c", function="f"):
    return frame(file, line, function), count


@pytest.mark.parametrize(
    "before, after, pairs",
    [
        ([at(10), at(20, 2)], [at(20, 3, "/new/a.c"), at(30, 1, "/new/a.c")], {(10, 20), (20, 30)}),
        ([at(10), at(20, 2)], [at(10, 7), at(20), at(30, 2)], {(0, 10), (10, 20), (20, 30)}),
        ([at(10), at(20), at(30)], [at(10), at(30)], {(10, 10), (20, 0), (30, 30)}),
        ([at(10)], [at(10, function="renamed")], {(10, 10)}),
        ([at(10)], [at(99, file="b.c")], {(10, 99)}),
        ([at(10)], [at(99, function="g")], {(10, 0), (0, 99)}),
    ],
    ids=["shifted", "inserted", "removed", "renamed", "other file", "unrelated"],
)
def test_sites_are_matched(run, before, after, pairs):
    sites = diff(with_sites(run, *before), with_sites(run, *after))["sites"]
    assert {tuple(site[side]["line"] if site[side] else 0 for side in "ab") for site in sites} == (
        pairs
    )


def test_a_moved_site_says_where_it_was(run):
    page = text(with_sites(run, at(10)), with_sites(run, at(14, 2)))
    assert (
        "at a.c:14 in f 1.00 ms 2.00 ms +1.00 ms (100.0%) calls per rank 1 → 2; was at a.c:10"
        in page
    )


def test_regions(run):
    def job(seconds, **more):
        region = {"path": "a/b", "entries": 2, "wall_ns": seconds * SECOND, "mpi_ns": seconds * MS}
        return run(regions=[region | more])

    a = job(2)
    assert "a/b 2.00 s 3.00 s +1.00 s (50.0%) in MPI 2.00 ms → 3.00 ms" in text(a, job(3))
    assert "a/b 2.00 s 40.0 s +38.0 s (×20)" in text(a, job(40))
    assert "a/b 2.00 s ≥3.00 s +1.00 s or more" in text(a, job(3, partial=True))
    assert "a/b 2.00 s ≥1.00 s unclear" in text(a, job(1, partial=True))


@pytest.mark.parametrize(
    "before, after, options, status",
    [
        (send(2000), send(2201), "", 1),
        (send(2000), send(2200), "", 0),
        (send(2000), send(100), "", 0),
        (send(1), send(90), "", 0),
        (send(1), send(90), "--floor 50ms", 1),
        (send(2000), sampled(2400, 250), "", 0),
        (send(2000), send(4000), "--check Wall,regions", 0),
        (send(2000), call("MPI_Recv", 1, SECOND), "", 1),
        (call("MPI_Init", 1, SECOND), call("MPI_Init", 1, 5 * SECOND), "", 0),
    ],
)
def test_threshold(run, before, after, options, status):
    result = mpitrace("diff", "--threshold", "10%", *options.split(), run(before), run(after))
    assert result.returncode == status
    assert ("Failed: " if status else "Passed: ") + "the threshold is 10%" in result.stdout


def test_a_slower_or_unfinished_run_fails_only_with_a_threshold(run):
    a, slower, died = run(), run(wall_ns=12 * SECOND), run(wall_ns=SECOND, saw_finalize=False)
    result = diff("--threshold", 10, a, slower)
    assert result["wall"]["over_threshold"]
    assert result["threshold"] == {"percent": 10, "floor_ns": 1e8, "exceeded": 1, "failed": True}
    assert mpitrace("diff", a, slower).returncode == mpitrace("diff", a, died).returncode == 0
    result = mpitrace("diff", "--threshold", 10, a, died)
    assert result.returncode == 1 and "A is complete, and B is not." in result.stdout


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("a.mpitrace", 2, "name two runs"),
        ("--format csv a b", 2, "choose from text, json"),
        ("--threshold much a b", 2, "not a percentage"),
        ("--floor 1s a b", 2, "need a threshold"),
        ("--threshold 5 --check wall,lines a b", 2, "cannot check 'wall,lines'"),
        ("a.mpitrace absent", 1, "absent"),
        ("a.mpitrace .", 1, "give each job its own directory"),
    ],
)
def test_refusals(run, arguments, status, message):
    folder = run().parent
    run(header={"job_key": "another"})
    result = mpitrace("diff", *arguments.split(), cwd=folder)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_unequal_costs_of_tracing_are_noted(run):
    cheap, costly = (run(overhead={"probe_hits": 1, "cost_ns": ms * MS}) for ms in (200, 3000))
    assert diff(cheap, costly)["notes"] == [
        "Tracing itself took ~2.0% of a rank's time in A, and ~30.0% in B."
    ]


UNREAD = "cannot check calls or bytes, since they are lower bounds in MPI_Allreduce"


def reduce(count, **more):
    return call("MPI_Allreduce", count, MS, **more)


@pytest.mark.parametrize(
    "before, after, options, status",
    [
        (reduce(100), reduce(10_000), "calls,bytes", 1),
        (reduce(100), reduce(10_000), "bytes", 0),
        (reduce(100), reduce(101), "calls", 1),
        (reduce(100), reduce(110), "calls --threshold 10", 0),
        (reduce(100), reduce(111), "calls --threshold 10 --error-exitcode 7", 7),
        (reduce(100), reduce(99), "calls", 0),
        (reduce(100), send(1), "calls", 1),
        (reduce(100), reduce(101, partial=True), "calls", 1),
        (reduce(100, partial=True), reduce(10_000), "calls", UNREAD),
        (reduce(100, partial=True), reduce(100), "calls", 0),
        (reduce(100), reduce(5, partial=True), "calls", UNREAD),
        (call("MPI_Test", 5, MS), call("MPI_Test", 5000, MS), "calls", 0),
        (reduce(1, bytes_sent=8), reduce(1, bytes_sent=16), "bytes", 1),
        (reduce(1, bytes_received=8), reduce(1, bytes_received=16), "bytes", 1),
        (reduce(1, hidden_receives=1), reduce(1, bytes_received=16), "bytes", UNREAD),
        (
            reduce(9, sampled_ns=SECOND, sampled_error_ns=300 * MS),
            reduce(9, sampled_ns=1500 * MS, sampled_error_ns=300 * MS),
            "calls,functions --threshold 1",
            0,
        ),
    ],
)
def test_calls_and_bytes_are_checked(run, before, after, options, status):
    result = mpitrace("diff", "--check", *options.split(), run(before), run(after, ranks=3))
    if status == UNREAD:
        assert (result.returncode, result.stdout) == (1, "") and UNREAD in result.stderr
    else:
        assert (result.returncode, result.stderr) == (status, "")


def test_findings_that_only_a_was_searched_for_cannot_pass(run):
    def check(a, b):
        result = mpitrace("diff", "--check", "findings", "--error-exitcode", 3, a, b)
        return result.returncode, result.stderr.partition("since ")[2].strip()

    plain, buffers = run(), run(buffers={"checked": True})
    listed = {"header": {"leaks_listed": True}}
    counted, uncounted = run(routes_are_whole=True, **listed), run(**listed)
    assert check(buffers, plain) == (1, "A had --check-buffers, and not all of B had")
    assert check(counted, plain) == (1, "A was traced with --leaks, and B without")
    assert check(counted, uncounted) == (1, "not every send and receive was counted")
    assert check(plain, buffers) == check(buffers, buffers) == check(counted, counted) == (0, "")


def test_a_regression_is_told_from_a_missing_baseline(run):
    a, b = run(reduce(100)), run(reduce(10_000))
    options = ["--check", "calls,bytes", "--error-exitcode", 3]
    assert mpitrace("diff", *options, a.with_name("absent"), b).returncode == 1
    assert text(*options, a, b).endswith(
        "Failed: checked calls, bytes More calls or bytes per rank In A In B "
        "MPI_Allreduce, calls 100 10,000"
    )
    assert diff(*options, a, b)["functions"][0]["calls_over_threshold"]


def test_only_new_leaks_and_errors_fail(run, tmp_path):
    def job(line, leaked=1, findings=(), listed=True, ranks=2):
        frames = [frame(f"/v{line}/a.c", line), frame("a.c", 90, "halo")]
        leak = {"kind": "communicator", "call": "MPI_Comm_dup", "stack": 0, "count": leaked}
        header = {"frames": frames, "leaks_listed": listed}
        return run(ranks=ranks, header=header, leaks=[leak] * listed, findings=findings)

    def status(*arguments):
        return mpitrace("diff", "--error-exitcode", 3, *arguments).returncode

    found = {"kind": "double_free", "call": "MPI_Comm_free", "stack": 1, "count": 1}
    a, moved, more, unlisted = job(10), job(12, ranks=4), job(10, 5), job(10, listed=False)
    wrong, odd = job(10, findings=[found | {"is_error": True}]), job(10, findings=[found])
    assert [status(a, b) for b in (moved, more, wrong, odd)] == [0, 3, 3, 0]
    assert status("--threshold", 10, a, wrong) == 3 and status("--check", "leaks", a, wrong) == 0
    assert "Leak: communicator 2 10 MPI_Comm_dup at a.c:10 in main" in text(a, more)
    (new,) = diff(a, odd)["new_findings"]
    assert (new["severity"], new["count_b"], new["places"][0]["line"]) == ("note", 2, 90)
    assert status(unlisted, a) == 0 and "A was traced without --leaks" in text(unlisted, a)
    assert status("--check", "leaks", unlisted, a) == 1
    (tmp_path / "rules").write_text("finding kind=double_free")
    assert status("--suppressions", tmp_path / "rules", a, wrong) == 0
