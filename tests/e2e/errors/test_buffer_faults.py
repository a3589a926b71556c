"""--check-buffers finds each fault at its line, and nothing in its correct twin."""


import pytest

from support.mpis import OPEN_MPI
from support.scenarios.buffer_faults import (
    CHECK,
    NO_TAIL_CALLS,
    check_every_fault_is_found_at_its_line,
    marked,
)
from support.tracing import trace_job

FAULTY = ["p2p.c", "datatypes.c", "collectives.c", "rma_and_files.c", "lifetimes.c"]


def test_there_are_enough_faults():
    assert sum(len(marked(source)) for source in FAULTY) >= 70


@pytest.mark.parametrize("source", FAULTY)
def test_every_fault_is_found_at_its_line(tmp_path, mpi, source):
    check_every_fault_is_found_at_its_line(tmp_path, mpi, source)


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
