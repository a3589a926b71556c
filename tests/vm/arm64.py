"""The arm64 build, under Debian's arm64 kernels and Open MPI: `make check-vm-arm64`.

The programs are cross-compiled and the reports are made here. The tracer and the jobs run there.
"""

import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from support.mpis import BUILD, OPEN_MPI, PROGRAMS, ROOT
from support.scenarios.calls import RANKS, check
from support.scenarios.governor import PHASES, site_at
from support.scenarios.leak_stacks import FIRST, INLINED, METHOD, SECOND, STACKS, stacks
from support.scenarios.regions import MARKED, entries
from support.tracing import Traced
from vm import kernels
from vm.machine import Architecture, Machine

FOLDER = BUILD / "arm64"
SYSTEM = FOLDER / "system"
LIBRARIES = SYSTEM / "usr/lib/aarch64-linux-gnu"
MPITRACE = FOLDER / "full/mpitrace"
PACKAGES = {"6.1": "linux-image-arm64", "6.12": "linux-image-6.12-arm64"}
ARM64 = Architecture(("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72"), "console=ttyAMA0")
CROSS_MPI = replace(
    OPEN_MPI,
    name="openmpi-arm64",
    env={
        **OPEN_MPI.env,
        "OMPI_CC": "aarch64-linux-gnu-gcc",
        "OMPI_CXX": "aarch64-linux-gnu-g++",
        "OMPI_CPPFLAGS": f"--sysroot={SYSTEM} -I{LIBRARIES}/openmpi/include",
        "OMPI_LDFLAGS": f"-L{LIBRARIES}/openmpi/lib -Wl,-rpath-link,{LIBRARIES}",
        "OMPI_LIBS": "-lmpi",
    },
)
# Loading the other plug-ins takes most of a short job's time under emulation.
JOB_ENV = {**OPEN_MPI.env, "OMPI_MCA_plm": "isolated", "OMPI_MCA_osc": "sm,pt2pt"}


def kernel(series):
    folder = FOLDER / series
    apt = [ROOT / "tests/foreign-apt", "arm64", f"{SYSTEM}.apt", "-qq"]
    if not folder.exists():
        plan = subprocess.check_output([*apt, "--simulate", "install", PACKAGES[series]], text=True)
        package = re.search(r"Inst (linux-image-\d+\.\d+\.\S+)", plan)[1]
        with tempfile.TemporaryDirectory(dir=FOLDER) as downloads:
            subprocess.run([*apt, "download", package], cwd=downloads, check=True)
            kernels.unpack(next(Path(downloads).glob("*.deb")), folder)
    return kernels.unpacked(folder)


@pytest.fixture(scope="module", params=PACKAGES)
def machine(request):
    for name in ("proc", "sys", "dev", "run", "tmp", "var/tmp"):
        (SYSTEM / name).mkdir(parents=True, exist_ok=True)
    (SYSTEM / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    (SYSTEM / "etc/hosts").write_text("127.0.0.1 localhost\n")
    with Machine(kernel(request.param), ARM64, SYSTEM) as booted:
        yield booted


def trace(machine, ranks, source, *arguments, flags=(), options=("--exact",)):
    folder = Path(tempfile.mkdtemp(dir=machine.scratch))
    command = CROSS_MPI.launch(ranks, CROSS_MPI.build(source, *flags), *arguments)
    record = folder / "job.mpitrace"
    result = machine.run([MPITRACE, "run", "-o", record, *options, "--", *command], JOB_ENV, folder)
    assert result.returncode == 0, result.stderr
    return Traced(0, result.stdout, result.stderr, record)


@pytest.mark.parametrize("name", ["p2p", "collectives", "threads"])
def test_counts_bytes_peers_and_lines(machine, name):
    job = trace(machine, RANKS[name], f"calls/{name}.c")
    check(job.record.parent, job.report, RANKS[name])
    assert job.report["lost"] == {}


def test_exception_longjmp_and_swapcontext_out_of_a_call(machine):
    job = trace(machine, 1, "life/escapes.cpp")
    assert job.stdout == "thrown\njumped\nreturned\n"
    calls = job.report["ranks"][0]["calls"]
    escaped, barriers = calls["MPI_Comm_call_errhandler"], calls["MPI_Barrier"]
    assert (escaped["count"], escaped["untimed"]) == (3, 3)
    assert (barriers["count"], barriers["untimed"]) == (4, 0)


def test_doctor(machine):
    result = machine.run([MPITRACE, "doctor"])
    assert result.returncode == 0, result.stdout
    assert "aarch64" in result.stdout


def test_leaks_with_their_stacks(machine):
    report = trace(machine, 1, STACKS, options=["--leaks", "--stack-depth", "3"]).report
    expected = [([INLINED, METHOD, FIRST], 1), ([INLINED, METHOD, SECOND], 1)]
    assert (stacks(report["leaks"]), report["lost"]) == (expected, {})


def test_annotations(machine):
    library = str(PROGRAMS / "regions/library.c")
    for rank in trace(machine, 2, "regions/markers.c", flags=[library]).report["ranks"]:
        assert entries(rank) == MARKED


def test_samples_find_the_call_and_its_line(machine):
    job = trace(machine, 1, PHASES, "copy=4", options=["--mode", "sample"])
    (rank,) = job.report["ranks"]
    assert rank["calls"]["MPI_Sendrecv"]["estimated"]
    assert site_at(rank, "copy")["time_ns"] > 0.8 * rank["mpi_ns"]


def test_unit_tests(machine):
    """All but those of the ELF reader, which run a compiler."""
    programs = [path.stem for path in ROOT.glob("tests/unit/test_*.c") if "_elf_" not in path.name]
    results = [machine.run([FOLDER / "full/tests/unit" / name], cwd=ROOT) for name in programs]
    assert [result.stderr for result in results if result.returncode] == []


@pytest.mark.parametrize("workload, calls", [("self", 2), ("waitall", 3), ("collectives", 3)])
def test_a_hot_loop_is_handed_to_the_agent(machine, workload, calls):
    (rank,) = trace(machine, 1, "bench/workloads.c", workload, 50000, options=()).report["ranks"]
    counts = sorted(call["count"] // 10 for call in rank["calls"].values() if call["count"] > 9)
    assert (rank["recorder"], counts) == ("agent", [5000] * calls)
