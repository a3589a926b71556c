"""What `run` adds to the start and end of a job, and how much of that its report owns up to."""

import shutil
import subprocess
import sys

from harness import (
    REPETITIONS,
    heading,
    interleave,
    launch,
    ratios,
    scratch,
    show,
    timed_run,
    workloads_program,
)

from support.mpis import MPITRACE
from support.tracing import json_report

LOADS = 500
LOADER = f"""
import ctypes, time
began = time.monotonic()
for number in range({LOADS}):
    ctypes.CDLL(f"./small{{number}}.so")
with open("seconds", "w") as file:
    print(time.monotonic() - began, file=file)
from mpi4py import MPI
"""


def traced(command):
    return [MPITRACE, "run", "-o", "job.mpitrace", "--report", "none", "--", *command]


def show_added_time(folder, ranks, target_s):
    job = launch(ranks, workloads_program(), "null", 1)
    reported = []

    def time_traced():
        seconds = timed_run(traced(job), folder)
        reported.append(json_report(folder / "job.mpitrace")["overhead"]["delay_ns"] / 1e9)
        return seconds

    seconds = interleave({"untraced": lambda: timed_run(job, folder), "traced": time_traced})
    heading(f"An empty job on {ranks} ranks")
    show("untraced", seconds["untraced"], " s")
    pairs = zip(seconds["traced"], seconds["untraced"], strict=True)
    show("added", [with_it - without for with_it, without in pairs], " s", target_s)
    show("the delay in the report", reported, " s")


def show_loads(folder):
    command = ["gcc", "-shared", "-fPIC", "-o", folder / "small.so", "-x", "c", "-"]
    subprocess.run(command, input="int value;", text=True, check=True)
    for number in range(LOADS):
        shutil.copy(folder / "small.so", folder / f"small{number}.so")
    job = launch(1, sys.executable, "-c", LOADER)

    def time_loads(command):
        timed_run(command, folder)
        return float((folder / "seconds").read_text())

    seconds = interleave(
        {"untraced": lambda: time_loads(job), "traced": lambda: time_loads(traced(job))},
        3 * REPETITIONS,
    )
    heading(f"Loading {LOADS} small libraries before MPI")
    show("untraced", [1000 * each for each in seconds["untraced"]], " ms", digits=1)
    show("traced / untraced", ratios(seconds["traced"], seconds["untraced"]), "x", 1.1)


def main():
    with scratch() as folder:
        show_added_time(folder, 2, 0.2)
        show_added_time(folder, 32, 1)
        show_loads(folder)


if __name__ == "__main__":
    main()
