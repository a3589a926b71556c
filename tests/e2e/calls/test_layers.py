"""MPI is found, from its start to its end, whatever lies between it and the program."""

import subprocess
import sys

import pytest

from support.known_answers import count_by_line, line_of, marked_line
from support.mpis import MPICH, OPEN_MPI, PROGRAMS, build_static
from support.tracing import trace, trace_job

TOOL = "layers/both_names_tool.c"
BRIEF = "life/brief.c"
BRIEF_SITES = {
    (call, "brief.c", line_of(BRIEF, call)): count
    for call, count in {"MPI_Init": 1, "MPI_Barrier": 3, "MPI_Bcast": 1, "MPI_Finalize": 1}.items()
}


def check_brief(report):
    assert (report["job"]["library"], report["job"]["complete"]) == ("MPICH", True)
    (rank,) = report["ranks"]
    assert count_by_line(rank["sites"], "call") == BRIEF_SITES
    assert rank["calls"]["MPI_Bcast"]["bytes_sent"] == 4


@pytest.mark.parametrize("flags", [(), ("-DIMPORTS_NOTHING",)], ids=["imports", "dlsym"])
def test_a_preloaded_tool_that_has_both_names(tmp_path, flags):
    tool = MPICH.build(TOOL, "-shared", "-fPIC", *flags)
    command = ["env", f"LD_PRELOAD={tool}", MPICH.build(BRIEF), 3]
    job = trace(tmp_path, command, MPICH.environment())
    assert job.stdout == "the tool saw 1 start\n"
    check_brief(job.report)


def test_a_tool_that_is_linked_into_the_program(tmp_path):
    command = [MPICH.compilers["c"], "-g", PROGRAMS / BRIEF, PROGRAMS / TOOL, "-o", "app"]
    subprocess.run(command, cwd=tmp_path, check=True)
    check_brief(trace(tmp_path, ["./app", 3], MPICH.environment()).report)


def test_a_tool_that_is_loaded_long_before_mpi(tmp_path):
    tool = tmp_path / "tool.so"
    build = ["gcc", "-shared", "-fPIC", "-DIMPORTS_NOTHING", PROGRAMS / TOOL, "-o", tool]
    subprocess.run(build, check=True)
    script = """from ctypes import CDLL
mpi, tool = CDLL('libmpich.so.12'), CDLL(None)
tool.MPI_Init(0, 0), mpi.MPI_Barrier(0x44000000), tool.MPI_Finalize()"""
    command = ["env", f"LD_PRELOAD={tool}", sys.executable, "-c", script]
    report = trace(tmp_path, command, MPICH.environment()).report
    assert (report["job"]["library"], report["job"]["complete"]) == ("MPICH", True)
    counts = {name: call["count"] for name, call in report["ranks"][0]["calls"].items()}
    assert counts == {"MPI_Init": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


def test_openshmem(tmp_path):
    program = OPEN_MPI.build("layers/shmem.c", "-loshmem")
    # Open MPI's memory hooks crash this library in shmem_finalize, traced or not.
    command = ["env", "OMPI_MCA_memory=^patcher", "UCX_TLS=self,sm", program]
    report = trace_job(tmp_path, OPEN_MPI, 2, *command).report
    assert report["job"]["complete"]
    line = marked_line("layers/shmem.c", "bcast")
    for rank in report["ranks"]:
        assert [rank["calls"][name]["count"] for name in ("MPI_Init", "MPI_Finalize")] == [1, 1]
        assert count_by_line(rank["sites"], "call")["MPI_Bcast", "shmem.c", line] == 4


def test_a_static_program_whose_symbols_are_in_a_debug_file(tmp_path):
    build_static(BRIEF, tmp_path)
    script = """mkdir .debug && objcopy --only-keep-debug app .debug/app.debug &&
        objcopy --strip-all --add-gnu-debuglink=.debug/app.debug app"""
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    check_brief(trace(tmp_path, ["./app", 3], MPICH.environment()).report)
