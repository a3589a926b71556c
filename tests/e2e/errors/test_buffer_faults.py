"""--check-buffers finds each fault at its line, and nothing in its correct twin."""

import re
from collections import Counter

import pytest

from support.mpis import OPEN_MPI, PROGRAMS
from support.tracing import trace_job

FAULTY = ["p2p.c", "datatypes.c", "collectives.c", "rma_and_files.c", "lifetimes.c"]
MARK = re.compile(r"/\* (posts)? ?(\w*buffer_\w+)?(?: x(\d+))? \*/$")
NO_TAIL_CALLS = "-fno-optimize-sibling-calls"
CHECK = ("--check-buffers", "--error-exitcode", "7")


def marked(source):
    """Maps (kind, line, posting line) to its count. A finding belongs to the post before it."""
    expected, post = {}, None
    for number, line in enumerate((PROGRAMS / "buffers" / source).read_text().splitlines(), 1):
        mark = MARK.search(line)
        post = number if mark and mark[1] else post
        if mark and mark[2]:
            expected[mark[2], number, post] = int(mark[3] or 2)
    return expected


def found(report, source):
    counts = Counter()
    for finding in report["findings"]:
        assert finding["file"].endswith(source) and finding["severity"] == "error", finding
        assert finding["origin"]["file"].endswith(source) and finding["message"], finding
        counts[finding["kind"], finding["line"], finding["origin"]["line"]] += finding["count"]
    return dict(counts)


def test_there_are_enough_faults():
    assert sum(len(marked(source)) for source in FAULTY) >= 70


@pytest.mark.parametrize("source", FAULTY)
def test_every_fault_is_found_at_its_line(tmp_path, mpi, source):
    program = mpi.build(f"buffers/{source}", NO_TAIL_CALLS)
    report = trace_job(tmp_path, mpi, 2, program, "faulty", options=CHECK, status=7).report

    assert found(report, source) == marked(source)
    assert report["lost"] == {} and report["buffers"]["unchecked_buffers"] == 0


@pytest.mark.parametrize("source", [*FAULTY, "legal.c"])
def test_correct_programs_are_clean(tmp_path, mpi, source):
    # Without their probes, only the stack shows that an access in these is the library's.
    options = (*CHECK, "--skip", "MPI_Iprobe,MPI_Barrier")
    program = mpi.build(f"buffers/{source}", NO_TAIL_CALLS)
    report = trace_job(tmp_path, mpi, 2, program, options=options, status=None).report

    assert report["findings"] == [] and report["lost"] == {} and report["job"]["complete"]
    assert report["buffers"]["watched_buffers"] > 0 and report["buffers"]["unchecked_buffers"] == 0


def test_lammps_is_clean(tmp_path):
    melt = ("lmp", "-in", "/usr/share/lammps/examples/melt/in.melt")
    report = trace_job(tmp_path, OPEN_MPI, 2, *melt, options=CHECK).report

    assert report["findings"] == [] and report["lost"] == {}
    assert (report["buffers"]["buffers"], report["buffers"]["unchecked_buffers"]) == (2032, 0)
    assert report["buffers"]["watched_buffers"] >= 100
