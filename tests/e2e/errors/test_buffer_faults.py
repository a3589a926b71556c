"""--check-buffers finds each fault at its line, and nothing in its correct twin."""


import pytest

from support.mpis import OPEN_MPI, PROGRAMS
from support.scenarios.buffer_faults import (
    BY_AGENT,
    BY_WATCHPOINTS,
    CHECK,
    NO_TAIL_CALLS,
    check_every_fault_is_found_at_its_line,
    found,
    marked,
)
from support.tracing import trace_job

FAULTY = ["p2p.c", "datatypes.c", "collectives.c", "rma_and_files.c", "lifetimes.c"]


def test_there_are_enough_faults():
    assert sum(len(marked(source)) for source in FAULTY) >= 70


@pytest.mark.parametrize("source", [*FAULTY, "every_byte.c"])
def test_every_fault_is_found_at_its_line(tmp_path, mpi, source):
    report = check_every_fault_is_found_at_its_line(tmp_path, mpi, source, BY_AGENT)

    assert report["buffers"]["watched_bytes"] == report["buffers"]["bytes"]


@pytest.mark.parametrize("source", FAULTY)
def test_watchpoints_find_them_too(tmp_path, source):
    check_every_fault_is_found_at_its_line(tmp_path, OPEN_MPI, source, BY_WATCHPOINTS)


def test_pages_are_closed_without_protection_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("MPITRACE_NO_PROTECTION_KEYS", "1")
    report = check_every_fault_is_found_at_its_line(tmp_path, OPEN_MPI, "every_byte.c", BY_AGENT)

    assert "a thread goes unwatched" in report["buffers"]["watchpoint_problem"]
    # One on each rank has a second thread. Others may meet a thread of the library's at work.
    assert 0 < report["buffers"]["watched_buffers"] <= report["buffers"]["buffers"] - 2


def trace_older_thread(folder, *arguments):
    command = ("/usr/bin/python3", PROGRAMS / "buffers" / "older_thread.py", *arguments)
    job = trace_job(folder, OPEN_MPI, 1, *command, options=("--check-buffers", *BY_AGENT))

    assert job.stdout == "0\n0\n"
    return job.report


def test_a_thread_older_than_mpi_is_watched(tmp_path):
    report = trace_older_thread(tmp_path)
    (finding,) = report["findings"]

    assert (finding["kind"], finding["count"]) == ("receive_buffer_read", 1)
    assert (finding["function"], finding["line"]) == ("read_early", 16)
    assert report["buffers"]["watched_buffer_share"] == 1


def test_nothing_is_watched_beside_an_older_thread_that_a_signal_would_disturb(tmp_path):
    buffers = trace_older_thread(tmp_path, "100")["buffers"]

    assert buffers["watched_buffers"] == 0
    assert "began before MPI was loaded" in buffers["watchpoint_problem"]


def test_another_allocators_frees_are_found(tmp_path):
    command = ("env", "LD_PRELOAD=libjemalloc.so.2", OPEN_MPI.build("buffers/deletes.cpp"))
    report = trace_job(
        tmp_path, OPEN_MPI, 2, *command, options=(*CHECK, *BY_AGENT), status=7
    ).report

    assert found(report, "deletes.cpp") == marked("deletes.cpp")


def check_is_clean(folder, mpi, source, recorder):
    # With these skipped, only the stack shows that an access in them is the library's.
    options = (*CHECK, *recorder, "--skip", "MPI_Iprobe,MPI_Barrier")
    program = mpi.build(f"buffers/{source}", NO_TAIL_CALLS)
    job = trace_job(folder, mpi, 2, program, options=options, status=None)
    report = job.report

    assert report["findings"] == [] and report["lost"] == {} and report["job"]["complete"]
    assert report["buffers"]["unchecked_buffers"] == 0
    assert report["buffers"]["watched_buffers"] > 0 or source == "undisturbed.c"
    return job


@pytest.mark.parametrize("source", [*FAULTY, "every_byte.c", "legal.c"])
def test_correct_programs_are_clean(tmp_path, mpi, source):
    check_is_clean(tmp_path, mpi, source, BY_AGENT)


@pytest.mark.parametrize("hidden_features", ["", "-AVX2,-AVX,-SSE4_2,-SSSE3"])
def test_a_load_on_its_way_to_a_neighbour_is_no_fault(tmp_path, monkeypatch, hidden_features):
    monkeypatch.setenv("GLIBC_TUNABLES", f"glibc.cpu.hwcaps={hidden_features}")
    check_every_fault_is_found_at_its_line(tmp_path, OPEN_MPI, "neighbours.c", BY_AGENT)


def test_watchpoints_find_nothing_in_a_correct_program(tmp_path, mpi):
    check_is_clean(tmp_path, mpi, "legal.c", BY_WATCHPOINTS)


@pytest.mark.parametrize("without_keys", [False, True])
def test_signals_system_calls_and_children_are_undisturbed(tmp_path, monkeypatch, without_keys):
    if without_keys:
        monkeypatch.setenv("MPITRACE_NO_PROTECTION_KEYS", "1")
    job = check_is_clean(tmp_path, OPEN_MPI, "undisturbed.c", BY_AGENT)

    assert job.stdout == "undisturbed\n" * 2 and "errno" not in job.stderr
    assert job.report["buffers"]["buffers"] == 5
    # Without keys, the four receives are open to one thread while another starts the next.
    assert job.report["buffers"]["watched_buffers"] in ((0, 1) if without_keys else (5,))


def test_a_crash_beside_a_buffer_is_the_programs_own(tmp_path):
    program = OPEN_MPI.build("buffers/undisturbed.c", NO_TAIL_CALLS)
    job = trace_job(
        tmp_path, OPEN_MPI, 2, program, "faulty", options=(*CHECK, *BY_AGENT), status=139
    )

    assert "Failing at address: (nil)" in job.stderr and job.report["findings"] == []


def test_lammps_is_clean(tmp_path):
    melt = ("lmp", "-in", "/usr/share/lammps/examples/melt/in.melt")
    report = trace_job(tmp_path, OPEN_MPI, 2, *melt, options=CHECK).report

    assert report["findings"] == [] and report["lost"] == {}
    assert (report["buffers"]["buffers"], report["buffers"]["watched_buffers"]) == (2032, 2032)
