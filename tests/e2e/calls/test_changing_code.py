"""Code that a process swaps, overwrites or looks up is followed, or is said to be out of sight."""

import subprocess

import pytest

from support.known_answers import count_by_line, marked_line
from support.live import attached, background, ready_ranks
from support.mpis import MPICH, OPEN_MPI
from support.tracing import TIMEOUT_S, trace

SWAPPED, HOOKED = "code/swapped.c", "code/hooked.c"


def swapping_command():
    flags = ("-shared", "-fPIC", "-fno-optimize-sibling-calls")
    red, blue = (MPICH.build(SWAPPED, *flags, colour) for colour in ("-DRED", "-DBLUE"))
    return [MPICH.build(SWAPPED), red, blue, red, red, blue]


def check_swapped(stdout, report):
    def at(call, comment):
        return call, "swapped.c", marked_line(SWAPPED, comment)

    assert len(set(stdout.split())) == 1, "the libraries had different addresses"
    barriers = [site for site in report["ranks"][0]["sites"] if site["call"] == "MPI_Barrier"]
    assert count_by_line(barriers, "call") == {
        at("MPI_Barrier", "red barrier"): 6,
        at("MPI_Barrier", "blue barrier"): 10,
    }
    assert count_by_line(report["leaks"], "call") == {
        at("MPI_Info_create", "red info"): 3,
        at("MPI_Info_create", "blue info"): 2,
    }


@pytest.mark.parametrize("depth", [1, 2])
def test_libraries_that_take_turns_at_one_address(tmp_path, depth):
    (tmp_path / "go").touch()
    options = ["--leaks", "--stack-depth", depth]
    job = trace(tmp_path, swapping_command(), MPICH.environment(), options)
    check_swapped(job.stdout, job.report)


def test_libraries_that_take_turns_after_an_attach(tmp_path):
    with background(swapping_command(), cwd=tmp_path, env=MPICH.environment()) as job:
        with attached(tmp_path, "--leaks", *ready_ranks(tmp_path, 1)) as tracer:
            (tmp_path / "go").touch()
            check_swapped(job.communicate(timeout=TIMEOUT_S)[0], tracer.wait().report)


@pytest.mark.parametrize(
    "mpi, variables",
    [(MPICH, {}), (OPEN_MPI, {"OMPI_MCA_mpi_leave_pinned": "1", "OMPI_MCA_pml": "^cm"})],
    ids=["as_ucx_is_loaded", "during_init"],
)
def test_a_pair_is_followed_into_its_hooks(tmp_path, mpi, variables):
    env = mpi.environment(UCX_TLS="self,sm", **variables)
    job = trace(tmp_path, [mpi.build(HOOKED)], env, ["--pair", "libc:mmap,munmap"])
    (leak,) = [leak for leak in job.report["leaks"] if leak["function"] == "main"]
    assert (leak["line"], leak["count"], leak["made"]) == (marked_line(HOOKED, "mapping"), 2, 3)


def test_functions_that_are_overwritten(tmp_path):
    """The program overwrites fmemopen only after the last MPI call before MPI_Finalize."""
    options = ["--pair", "libc:fmemopen,fclose"]
    job = trace(tmp_path, [MPICH.build(HOOKED), "hook"], MPICH.environment(), options)
    report = job.report
    assert [note for note in report["notes"] if "overwr" in note] == [
        "MPI_Barrier is not counted: the process has overwritten its start with a hook.",
        "--pair could not track fmemopen: the process overwrote fmemopen while it was being "
        "tracked.",
    ]
    assert report["ranks"][0]["calls"]["MPI_Barrier"]["count_is_lower_bound"]
    assert "Leaks could not be checked in full\n  Not tracked: " in job.stderr
    assert "No leaks found" not in job.stderr


def test_a_pair_that_another_library_replaces(tmp_path):
    build = ["gcc", "-shared", "-xc", "-", "-o", "libown.so"]
    source = "void *fmemopen() { return 0; }"
    subprocess.run(build, input=source, text=True, cwd=tmp_path, check=True)
    command = ["env", "LD_PRELOAD=./libown.so", MPICH.build(HOOKED)]
    job = trace(tmp_path, command, MPICH.environment(), ["--pair", "libc:fmemopen,fclose"])
    assert [note for note in job.report["notes"] if "--pair" in note] == [
        f"--pair could not track fmemopen: {tmp_path}/libown.so has its own fmemopen."
    ]


@pytest.mark.parametrize("without", ["", "uprobe_multi"])
def test_a_function_that_is_looked_up(tmp_path, without):
    command = [MPICH.build("code/looked_up.c"), "MPI_Barrier"]
    report = trace(tmp_path, command, MPICH.environment(MPITRACE_WITHOUT=without)).report
    count = report["ranks"][0]["calls"].get("MPI_Barrier", {}).get("count")
    is_noted = any("uses dlsym" in note for note in report["notes"])
    assert (count, is_noted) == ((None, True) if without else (3, False))
