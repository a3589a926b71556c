"""Programs that a careless probe would disturb."""

import subprocess


from support.mpis import MPICH, OPEN_MPI, PROGRAMS
from support.tracing import trace, trace_job

WAYS = ["exception", "signal", "thread_exit", "backtrace", "fibers"]
VALGRIND = ["valgrind", "-q", "--tool=none"]
TRANSLATED = "it runs under a translator"


def counts(rank):
    return {name: call["count"] for name, call in rank["calls"].items()}


def compiled(folder, name, source, *flags):
    command = ["gcc", "-O2", f"-I{PROGRAMS}", PROGRAMS / source, *flags, "-o", folder / name]
    subprocess.run(command, check=True, cwd=folder)
    return folder / name


def escapes():
    return OPEN_MPI.build("harm/escapes.cpp", "-static-libgcc", "-static-libstdc++", "-s")


def check_any_way_out_of_a_call(folder):
    job = trace_job(folder, OPEN_MPI, 1, escapes(), *WAYS)
    calls = job.report["ranks"][0]["calls"]
    assert job.stdout == "left 20\n"
    # The second fiber makes four calls of its own.
    assert calls["MPI_Comm_call_errhandler"]["count"] == 24
    assert (calls["MPI_Barrier"]["count"], calls["MPI_Barrier"]["untimed"]) == (20, 0)


def check_no_process_notices_a_stop_or_a_signal(folder):
    program = compiled(folder, "watchful", "harm/watchful.c", "-pthread")
    job = trace(folder, [program, "libmpich.so.12"], MPICH.environment())
    assert job.stdout == "0 disturbances\n"
    assert counts(job.report["ranks"][0]) == {"MPI_Init": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


def check_markers_under_a_translator(folder):
    program = MPICH.build("regions/levels.c")
    job = trace(folder, [*VALGRIND, program], MPICH.environment())
    assert job.report["ranks"][0]["calls"] == {} and TRANSLATED in str(job.report["notes"])
