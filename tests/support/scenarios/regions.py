"""A program that marks its regions with mpitrace.h."""

import subprocess


from support.mpis import BUILD, OPEN_MPI, PROGRAMS
from support.tracing import trace_job

INCLUDE = BUILD / "include"
SOURCES = PROGRAMS / "regions"
MARKED = {"start": 1, "outer": 1, "worker": 3, "outer/library": 1}


def entries(rank):
    return {path: region["entries"] for path, region in rank["regions"].items()}


def counts(owner, key="calls"):
    return {name: item["count"] for name, item in owner[key].items()}


def build_markers(folder, compiler, *flags, library_flags=(), mpi=OPEN_MPI):
    """A stripped program that needs a stripped library."""
    common = ["-O2", "-s", f"-I{INCLUDE}"]
    library = ["cc", *common, "-shared", "-fPIC", *library_flags, SOURCES / "library.c"]
    subprocess.run([*library, "-o", folder / "libwork.so"], check=True)
    program = [compiler, *common, *flags, SOURCES / "markers.c", "-pthread", folder / "libwork.so"]
    subprocess.run([*program, "-o", folder / "markers"], check=True, env=mpi.environment())
    return folder / "markers"


def check_markers_in_stripped_files(folder, mpi):
    program = build_markers(folder, mpi.compilers["c"], mpi=mpi)

    for rank in trace_job(folder, mpi, 2, program).report["ranks"]:
        assert entries(rank) == MARKED
        assert counts(rank, "tags") == {"library": 1, "done": 1}
        assert counts(rank["regions"]["start"]) == {"MPI_Init": 1}
        assert counts(rank["regions"]["outer"]) == {"MPI_Barrier": 1}
