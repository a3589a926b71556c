"""Regions and tags, from MPI_Pcontrol, mpitrace.h, the Fortran module and IPM's functions."""

import subprocess

import pytest

from support.mpis import OPEN_MPI
from support.scenarios.regions import (
    INCLUDE,
    MARKED,
    SOURCES,
    build_markers,
    check_markers_in_stripped_files,
    counts,
    entries,
)
from support.tracing import PROBES_ALONE, mpitrace, trace, trace_job

MS = 10**6


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_pcontrol_as_ipm(tmp_path, mpi, optimisation):
    job = trace_job(tmp_path, mpi, 2, mpi.build("regions/pcontrol.c", optimisation))
    report = job.report

    assert report["lost"] == {}
    doubted = [note.split()[2] for note in report["notes"] if note.startswith("MPI_Pcontrol in")]
    assert doubted == ["passes_name_on"] * (optimisation == "-O2")
    for rank in report["ranks"]:
        regions = rank["regions"]
        assert entries(rank) == {
            "solve": 3,
            "solve/halo": 3,
            "halo": 1,
            "tail": 1,
            "x" * 127: 1,
            "made 0": 1,
            "made 1": 1,
            '<\033[1m\ufffd">': 1,
            "solve/halo'": 1,
            "open": 1,
        }
        assert counts(rank, "tags") == {"step": 3}
        assert counts(regions["solve/halo"]) == {"MPI_Irecv": 3, "MPI_Send": 3}
        assert counts(regions["solve"]) == dict.fromkeys(
            ["MPI_Barrier", "MPI_Irecv", "MPI_Send", "MPI_Wait"], 3
        )
        assert counts(regions["halo"]) == counts(regions["made 1"]) == {"MPI_Barrier": 1}
        assert regions["solve/halo"]["calls"]["MPI_Irecv"]["bytes_received"] == 24

        solve = regions["solve"]
        assert solve["mpi_ns"] == sum(call["time_ns"] for call in solve["calls"].values())
        assert solve["mpi_ns"] + 60 * MS <= solve["wall_ns"]
        assert [path for path in regions if regions[path]["unclosed"]] == ["open"]
        top = [region["wall_ns"] for region in regions.values() if region["depth"] == 0]
        assert sum(top) <= rank["wall_ns"]
    assert "unclosed" in job.stderr and "solve/halo" in job.stderr and "\033" not in job.stderr


def test_fortran(tmp_path, mpi):
    sources = [INCLUDE / "mpitrace.f90", INCLUDE / "ipm.f90", SOURCES / "fortran.f90"]
    command = [mpi.compilers["fortran"], "-O2", "-w", "-fallow-argument-mismatch", *sources]
    subprocess.run(command, check=True, cwd=tmp_path, env=mpi.environment())
    (rank,) = trace_job(tmp_path, mpi, 1, tmp_path / "a.out").report["ranks"]

    expected = {"solve": 3, "solve/halo": 2, "long form": 1, "module": 1, "module/ipm": 1}
    assert entries(rank) == expected
    assert counts(rank, "tags") == {"step": 3}
    assert counts(rank["regions"]["solve"]) == {"MPI_Barrier": 2}
    assert counts(rank["regions"]["module"]) == {"MPI_Barrier": 1}
    assert counts(rank)["MPI_Pcontrol"] == 15


@pytest.mark.parametrize(
    "dialect, barriers, regions", [("mpip", 6, {}), ("off", 9, {}), ("IPM", 9, {"name": 1})]
)
def test_dialects(tmp_path, dialect, barriers, regions):
    program = OPEN_MPI.build("regions/levels.c")
    report = trace_job(tmp_path, OPEN_MPI, 1, program, options=["--pcontrol", dialect]).report
    (rank,) = report["ranks"]

    paused = dialect == "mpip"
    assert counts(rank)["MPI_Barrier"] == barriers and entries(rank) == regions
    assert ("MPI_Irecv" not in rank["calls"]) == (rank["peers"] == []) == paused
    analysis = report["analysis"]
    assert [rank["estimated"], analysis["matrix"]["is_lower_bound"]] == [paused] * 2
    assert analysis["estimated"] == (paused or report["overhead"]["share"] >= 0.1)
    for phrase in ("turned the trace off", "asked for a reset"):
        assert any(phrase in note for note in report["notes"]) == paused


def test_markers_in_stripped_files(tmp_path, mpi):
    check_markers_in_stripped_files(tmp_path, mpi)


@pytest.mark.parametrize("library_flags", [[], ["-DOWN_STUBS"]])
def test_markers_without_mpi(tmp_path, library_flags):
    program = build_markers(tmp_path, "cc", "-DSERIAL", library_flags=library_flags)
    (rank,) = trace(tmp_path, [program]).report["ranks"]

    assert entries(rank) == MARKED
    assert counts(rank, "tags") == {"library": 1, "done": 1}
    assert subprocess.run([program], check=False).returncode == 0


def test_too_deep_and_killed(tmp_path):
    program = build_markers(tmp_path, "cc", "-DSERIAL")
    report = trace(tmp_path, [program, "deep"], status=137).report
    (rank,) = report["ranks"]

    assert set(entries(rank)) == {"start", "last", *("/".join("d" * n) for n in range(1, 65))}
    assert report["lost"] == {"regions": 6}
    assert rank["regions"]["last"]["unclosed"]
    assert 50 * MS <= rank["regions"]["last"]["wall_ns"] <= rank["wall_ns"]


@pytest.mark.parametrize("kind", ["serial", "markers", "pcontrol"])
def test_a_hot_loop_leaves_regions_partial(tmp_path, kind):
    if kind == "serial":
        job = trace(tmp_path, [build_markers(tmp_path, "cc", "-DSERIAL"), kind], options=[])
    else:
        program = build_markers(tmp_path, OPEN_MPI.compilers["c"])
        job = trace_job(tmp_path, OPEN_MPI, 1, program, kind, options=PROBES_ALONE)
    (rank,) = job.report["ranks"]
    outer, hot = rank["regions"]["outer"], rank["regions"]["outer/hot"]

    assert set(rank["regions"]) == {"start", "outer", "outer/hot"}
    assert outer["partial"] and hot["partial"] and not outer["unclosed"]
    assert 0 < hot["entries"] < int(job.stdout)
    assert hot["wall_ns"] <= outer["wall_ns"] < rank["wall_ns"]
    assert "regions and tags stop early" in " ".join(job.stderr.split())


@pytest.mark.parametrize(
    "command",
    ["gcc -std=c89", "g++ -xc++ -std=c++98", "clang -std=c89", "gcc -DMPITRACE_DISABLE"],
)
def test_the_headers_are_clean(tmp_path, command):
    strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
    subprocess.run(
        [*command.split(), *strict, "-c", SOURCES / "library.c"], check=True, cwd=tmp_path
    )
    has_note = b".note.mpitrace" in (tmp_path / "library.o").read_bytes()
    assert has_note == ("DISABLE" not in command)


def test_an_unknown_dialect_is_refused():
    result = mpitrace("run", "--pcontrol", "tau", "--", "true")
    assert result.returncode != 0 and "off, mpileaks, ipm, mpip" in result.stderr
