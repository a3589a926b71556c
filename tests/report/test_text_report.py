import os
import pty
import subprocess
import unicodedata

import pytest

from support.mpis import MPITRACE, ROOT
from support.records import SECOND, call, frame, rank
from support.tracing import mpitrace

SAMPLE = ROOT / "tests" / "records" / "version-1.mpitrace"


def text(*arguments):
    result = mpitrace("report", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def words(*arguments):
    return " ".join(text(*arguments).split())


def columns(line):
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in line)
    return len(line) + wide


@pytest.mark.parametrize("version", [1, 2])
def test_the_kept_record_of_each_version_reads_as_before(version):
    sample = SAMPLE.with_stem(f"version-{version}")
    assert text(sample) == sample.with_suffix(".txt").read_text()


def test_a_rank_that_never_calls_counts_as_zero(record):
    busy = rank(1, mpi_ns=4 * SECOND, calls=[call("MPI_Recv", 1234, 4 * SECOND)])
    report = words(record(rank(0), busy))
    assert "In MPI 20.0%, 2.00 s per rank; min 0 ns (rank 0), max 4.00 s (rank 1)" in report
    assert "Imbalance 20.0%; time outside MPI: mean 8.00 s, max 10.0 s (rank 0)" in report
    assert "MPI_Recv 20.0% 1,234 0 ns 2.00 s 4.00 s 1" in report
    assert "Memory n/a" in report
    assert "--exact" not in report


def test_an_incomplete_job_says_why_and_where_it_was(record):
    def stopped(number, **how):
        receive = {"name": "MPI_Recv", "stack": 0, "peer": -2, "tag": 7, "elapsed_ns": SECOND}
        return rank(number, saw_finalize=False, open_call=receive, **how)

    ranks = [
        stopped(0, end="signalled", end_code=9),
        stopped(1, end="signalled", end_code=9),
        rank(2, saw_finalize=False, end_code=3),
        rank(4, saw_init=False),
    ]
    report = words(record(*ranks, size=8, frames=[frame("/src/a.c", 12)]))
    assert (
        "Status incomplete: ranks 3, 5-7 missing; attached to rank 4 after MPI_Init;"
        " ranks 0-1 killed by signal 9 (Killed) before MPI_Finalize;"
        " rank 2 exited with status 3 before MPI_Finalize"
    ) in report
    assert "ranks 0-1 in MPI_Recv at a.c:12 in main rank 0: for 1.00 s, any source, tag 7" in report


def test_after_a_late_attach_live_handles_are_ranked_by_growth(record):
    def late(number, seconds, kind, count):
        leak = {"kind": kind, "call": "make", "count": count}
        seen = {"saw_init": False, "saw_finalize": False, "end": "running"}
        losses = [{"kind": "handles", "count": 1}]
        return rank(number, wall_ns=seconds * SECOND, leaks=[leak], losses=losses, **seen)

    report = words(record(late(0, 100, "group", 200), late(1, 1, "info", 50), leaks_listed=True))
    assert "Still live (not proven leaks" in report and "The list is partial" in report
    assert report.index("info made by make on rank 1, growing by 50.0/s") < report.index("× group")


def test_terse_is_short_whatever_the_job(record):
    calls = [call(f"MPI_F{number}", 1, number) for number in range(50)]
    sites = [{"call": each["name"], "count": 1} for each in calls]
    path = record(*(rank(number, calls=calls, sites=sites) for number in range(40)))
    assert len(text("--report", " Terse", path).splitlines()) == 25
    assert text("--report", "none", path) == ""


@pytest.mark.parametrize("name", ["x" * 500, "日本語" * 90, "a \x1b[2J\n\u202e" * 60, "A<" * 99])
@pytest.mark.parametrize("detail", ["terse", "full"])
def test_any_name_and_number_fits_the_page(record, name, detail):
    most = str(2**64 - 1)
    figures = dict.fromkeys(["count", "time_ns", "max_ns", "bytes_sent", "sampled_ns"], most)
    histogram = [0] + [most] * 44
    thing = {"name": name, "call": name, "kind": name, "origin_call": name, "stack": 0, **figures}
    thing.update(latency_ns=histogram, message_bytes=histogram, lifetime_ns=histogram, made=most)
    thing.update(tracked=True, unsized=most, sampled_error_ns=most)
    lists = dict.fromkeys(["calls", "sites", "handles", "leaks", "findings", "losses"], [thing])
    ranks = [rank(n, host=name, open_call=thing, wall_ns=1, **lists) for n in (0, 1)]
    header = dict.fromkeys(["command", "job_id", "library", "mode"], name)
    header.update(notes=[name], unprobed=[name], frames=[frame(name, 7, name)], stacks=[[0, 0]])
    lines = text("--report", detail, record(*ranks, **header)).split("\n")
    assert max(map(columns, lines)) <= 100
    assert all(line.isprintable() for line in lines)


def test_long_places_keep_the_line_and_the_function(record):
    place = frame("/deep" * 30 + "/grid.cpp", 77, "ns::Grid<std::vector<double>, 3>::swap(int)")
    leak = {"kind": "group", "call": "MPI_Comm_group", "stack": 0, "count": 1}
    report = text(record(rank(0, leaks=[leak]), frames=[place]))
    assert f"at …{'/deep' * 6}/grid.cpp:77 in ns::Grid<…>::swap(…)\n" in report


@pytest.mark.parametrize("length", [30, 45, 46, 78])
def test_a_path_that_fits_is_whole(record, length):
    path = "/src/".ljust(length - 4, "d") + "/a.c"
    leak = {"kind": "group", "call": "MPI_Comm_group", "stack": 0, "count": 1}
    assert f"at {path}:77 in main\n" in text(
        record(rank(0, leaks=[leak]), frames=[frame(path, 77)])
    )


@pytest.mark.parametrize(
    "evidence", [{"began_finalize": True}, {"open_call": {"name": "MPI_Finalize"}}]
)
def test_a_rank_that_dies_in_finalize_has_leaked(record, evidence):
    leaks = [{"kind": "communicator", "call": "MPI_Comm_dup", "count": 1}]
    died = {"saw_finalize": False, "end": "signalled", "end_code": 6, "leaks": leaks}
    path = record(rank(0, **died, **evidence), rank(1, **died))
    report = words(path)
    assert (
        "rank 0 killed by signal 6 (Aborted) in MPI_Finalize;"
        " rank 1 killed by signal 6 (Aborted) before MPI_Finalize"
    ) in report
    assert "Leaks 1 × communicator made by MPI_Comm_dup on rank 0 " in report
    assert mpitrace("report", "--error-exitcode", 9, path).returncode == 9
    running = record(rank(0, **died | evidence | {"end": "running"}), name="running")
    assert mpitrace("report", "--error-exitcode", 9, running).returncode == 0


@pytest.mark.parametrize(
    "commands, title",
    [("aab", "./a : ./b"), ("abab", "./a : ./b"), ("abcdef", "./a : ./b : ./c : ./d : …")],
)
def test_the_title_names_every_program_whichever_node_comes_first(record, commands, title):
    nodes = [
        record(rank(n, command=f"./{c}"), name=f"n{n}", command=f"./{c}", size=len(commands))
        for n, c in enumerate(commands)
    ]
    for paths in nodes, reversed(nodes):
        assert text(*paths).startswith(f"mpitrace: {title}\n")


def test_records_with_next_to_nothing_render(record):
    assert "incomplete: no MPI process was seen" in text(record())
    lists = dict.fromkeys(["calls", "sites", "peers", "handles", "leaks", "findings"], [{}])
    report = text(record({"rank": -1, **lists}, job_id=None, command=None))
    assert "In MPI      n/a" in report and "(null)" not in report and "nan" not in report


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(record, no_color, coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([MPITRACE, "report", record()], stdout=terminal, env=environment, check=True)
    shown = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert (b"\x1b[" in shown) == coloured


def test_the_rank_that_crashed_comes_before_those_that_the_launcher_ended(record):
    died = {"saw_finalize": False, "end": "signalled"}
    report = words(record(rank(0, **died, end_code=15), rank(1, **died, end_code=11)))
    assert report.index("rank 1 killed by signal 11") < report.index("rank 0 killed by signal 15")
