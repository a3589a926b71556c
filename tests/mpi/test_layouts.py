"""What is read from outside a rank equals what the rank's own MPI calls say."""

import os
import subprocess

import pytest

from support import mpis
from support.libraries import library_of

RANKS = 4
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="reading /proc/PID/map_files needs root")


def run(mpi, command, **environment):
    subprocess.run(
        command, env=mpi.environment(LIBRARY=mpi.title, **environment), check=True, timeout=30
    )


def stage(folder, name):
    """For each process, the lines that it expects and the lines that the reader gave."""
    return [
        (answers.with_suffix("").read_text().splitlines(), answers.read_text().splitlines())
        for answers in sorted(folder.glob(f"{name}.*.answers"))
    ]


def assert_agreement(folder, name, processes):
    results = stage(folder, name)
    assert len(results) == processes
    for expected, answered in results:
        assert answered == expected


def check_world(mpi, program, reader, folder, **environment):
    run(mpi, mpi.launch(RANKS, program, reader, folder, "world"), **environment)
    assert_agreement(folder, "before", RANKS)
    assert_agreement(folder, "world", RANKS)


def identities(folder):
    """The (rank, size, local size) of the processes under each job key."""
    jobs = {}
    for _, (line,) in stage(folder, "identity"):
        *numbers, key = line.removeprefix("identity => ").split(" ", 3)
        jobs.setdefault(key, []).append(tuple(map(int, numbers)))
    return sorted(sorted(ranks) for ranks in jobs.values())


def test_objects(mpi, reader, tmp_path):
    check_world(mpi, mpi.build("objects.c"), reader, tmp_path)


def test_objects_without_symbols(mpi, reader, tmp_path):
    program = mpi.build("objects.c")
    library = library_of(mpi)
    if ".symtab" not in subprocess.check_output(["readelf", "-SW", library], text=True):
        pytest.skip("the installed library is stripped already")
    stripped = tmp_path / library.name
    subprocess.run(["strip", "-o", stripped, library], check=True)
    preload = ["env", f"LD_PRELOAD={stripped}", f"LD_LIBRARY_PATH={library.parent}"]
    run(mpi, mpi.launch(RANKS, *preload, program, reader, tmp_path, "world"))
    assert_agreement(tmp_path, "world", RANKS)


def test_objects_in_a_static_program(reader, tmp_path):
    needs = subprocess.check_output(["pkg-config", "--static", "--libs", "mpich"], text=True)
    flags = [flag for flag in needs.split() if flag.startswith("-l") and flag != "-lmpich"]
    program = mpis.MPICH.build("objects.c", "-Wl,--as-needed", "-l:libmpich.a", *flags)
    assert "libmpich" not in subprocess.check_output(["ldd", program], text=True)
    check_world(mpis.MPICH, program, reader, tmp_path)


def test_sessions(mpi, reader, tmp_path):
    if mpi.standard < 4:
        pytest.skip("MPI 3 has no sessions")
    run(mpi, mpi.launch(RANKS, mpi.build("objects.c"), reader, tmp_path, "session"))
    for name in "started", "session":
        worlds = []
        for expected, answered in stage(tmp_path, name):
            worlds.append(answered.pop(1).removeprefix("discover => "))
            assert answered == expected[:1] + expected[2:]
        ranks = range(RANKS) if mpi.family == "openmpi" else [-1] * RANKS
        if mpi.name == "impi":  # which makes MPI_COMM_WORLD for a session too
            assert sorted(worlds) == [f"{rank} {RANKS}" for rank in range(RANKS)]
        else:
            assert sorted(worlds) == [f"{rank} -1" for rank in ranks]


def test_spawned_processes_have_no_world_rank(mpi, reader, tmp_path):
    if mpi.name in ("mpich", "mpich42"):
        pytest.skip("this MPICH cannot spawn over UCX")
    if mpi.name in ("impi", "openmpi_ucx"):
        pytest.skip("it cannot spawn over shared memory")
    # Open MPI's shared memory does not reach another job.
    loopback = {
        "OMPI_MCA_btl": "self,tcp," + ("vader" if mpi is mpis.OPEN_MPI else "sm"),
        "OMPI_MCA_btl_tcp_if_include": "lo",
    }
    run(mpi, mpi.launch(2, mpi.build("objects.c"), reader, tmp_path, "spawn"), **loopback)
    assert_agreement(tmp_path, "spawn", 4)
    assert [[rank[:2] for rank in job] for job in identities(tmp_path)] == [[(0, 2), (1, 2)]] * 2


def test_launches_in_one_allocation_are_told_apart(mpi, reader, tmp_path):
    program = [mpi.build("objects.c"), reader, tmp_path, "identity"]
    allocation = {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
    launcher = [*mpi.launcher, "-np", "3"]
    in_allocation = ["env", *(f"{name}={value}" for name, value in allocation.items())]
    run(mpi, [*launcher, *in_allocation, *program])
    run(mpi, [*launcher, *in_allocation, "sh", "-c", '"$@"; true', "sh", *program])
    run(mpi, program)
    run(mpi, program)
    local_size = -1 if mpi.name == "mpich32" else 3  # its Hydra does not say
    three = [(rank, 3, local_size) for rank in range(3)]
    assert identities(tmp_path) == [[(0, 1, 1)], [(0, 1, 1)], three, three]
