"""The slowdown of whole jobs, start-up included, under mpitrace and under the PMPI tools."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import heading, interleave, launch, peers, ratios, scratch, show, workloads_program

from support.mpis import MPITRACE, OPEN_MPI
from support.tracing import json_report

JOB_SECONDS = float(os.environ.get("BENCH_JOB_SECONDS", "21"))
REPETITIONS = int(os.environ.get("BENCH_JOB_REPETITIONS", "5"))
JOBS = os.environ.get("BENCH_JOBS", "ping_pong polling hpcc lammps").split()
MODES = {
    "default": ((), 1.05),
    "--overhead 1": (("--overhead", "1"), 1.02),
    "--mode sample": (("--mode", "sample"), 1.02),
}
# These slow a job up to 30 times, so they get a shorter one.
SLOW, SHORT = ("--exact", "mpiP"), 0.05
MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def run(command, folder):
    began = time.monotonic()
    result = subprocess.run(
        [*map(str, command)], cwd=folder, env=OPEN_MPI.environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return time.monotonic() - began


def loop(name):
    return lambda folder, work: [workloads_program(), name, int(work * 3e6)]


def lammps(folder, work):
    steps = f"run {int(work * 600)}"
    (folder / "in.melt").write_text(re.sub(r"(?m)^run.*", steps, MELT.read_text()))
    return ["lmp", "-in", "in.melt", "-log", "none"]


def hpcc(folder, work):
    """Its time grows about as the square of the matrix's order, at these sizes."""
    values = ["", "", "HPL.out", 8, 1, int(1000 * work**0.5), 1, 80, 0, 1, 1, 2, 16.0, 1, 2, 1, 4]
    values += [1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "", 0, 1200, 0, 40]
    (folder / "hpccinf.txt").write_text("".join(f"{value} -\n" for value in values))
    return ["hpcc"]


def size_for(prepare, folder):
    """The amount of work that takes an untraced job JOB_SECONDS."""
    small, large = (run(launch(2, *prepare(folder, work)), folder) for work in (1, 3))
    return 1 + 2 * max(JOB_SECONDS - small, 0) / max(large - small, 0.05)


def compare(folder, command, variants, repetitions):
    estimates = {name: [] for name in variants}

    def timer(name):
        def traced():
            options = ["-o", "job.mpitrace", "--report", "none", *variants[name]]
            seconds = run([MPITRACE, "run", *options, "--", *launch(2, *command)], folder)
            estimates[name].append(100 * json_report(folder / "job.mpitrace")["overhead"]["share"])
            return seconds

        if name in peers():
            return lambda: run(launch(2, *command, preload=peers()[name]), folder)
        return traced

    timers = {name: timer(name) for name in variants}
    seconds = interleave(
        {"untraced": lambda: run(launch(2, *command), folder), **timers}, repetitions
    )
    show("untraced", seconds["untraced"], " s")
    slowdowns = {name: ratios(seconds[name], seconds["untraced"]) for name in variants}
    for name in variants:
        show(name, slowdowns[name], "x", MODES[name][1] if name in MODES else None, 3)
        if estimates[name]:
            show("  hits x cost, by its own report", estimates[name], "%")
    return slowdowns


def main():
    jobs = {"hpcc": hpcc, "lammps": lammps}
    variants = {name: options for name, (options, _) in MODES.items()}
    variants.update({"--exact": ("--exact",), **dict.fromkeys(peers())})
    for name in JOBS:
        prepare = jobs.get(name, loop(name))
        with scratch() as folder:
            work = size_for(prepare, folder)
            heading(f"Whole job on 2 ranks: {name}")
            quick = {key: value for key, value in variants.items() if key not in SLOW}
            slowdowns = compare(folder, prepare(folder, work), quick, REPETITIONS)
            if "IPM" in slowdowns and name != "lammps":
                show(
                    "default, against IPM",
                    slowdowns["default"],
                    "x",
                    statistics.median(slowdowns["IPM"]),
                )
            heading(f"A short job on 2 ranks: {name}")
            slow = {key: value for key, value in variants.items() if key in SLOW}
            compare(folder, prepare(folder, work * SHORT), slow, 1)


if __name__ == "__main__":
    main()
