"""The slowdown of whole jobs, start-up included, under mpitrace and under the PMPI tools."""

import math
import os
import re
import statistics
from pathlib import Path

from harness import (
    heading,
    interleave,
    launch,
    peers,
    ratios,
    scratch,
    show,
    timed_run,
    workloads_program,
)

from support.mpis import MPITRACE
from support.tracing import json_report

JOB_SECONDS = float(os.environ.get("BENCH_JOB_SECONDS", "22"))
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


def loop(name):
    return lambda folder, work: [workloads_program(), name, int(work * 3e6)]


def lammps(folder, work):
    steps = f"run {int(work * 600)}"
    (folder / "in.melt").write_text(re.sub(r"(?m)^run.*", steps, MELT.read_text()))
    return ["lmp", "-in", "in.melt", "-log", "none"]


def hpcc(folder, work):
    values = ["", "", "HPL.out", 8, 1, int(1000 * work**0.5), 1, 80, 0, 1, 1, 2, 16.0, 1, 2, 1, 4]
    values += [1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "", 0, 1200, 0, 40]
    (folder / "hpccinf.txt").write_text("".join(f"{value} -\n" for value in values))
    return ["hpcc"]


def size_for(prepare, folder):
    """The amount of work that takes an untraced job JOB_SECONDS, by a power law on long runs."""
    work, seconds = [], []
    while len(work) < 2 or seconds[-1] < JOB_SECONDS / 4:
        work.append(2 ** len(work))
        seconds.append(timed_run(launch(2, *prepare(folder, work[-1])), folder))
    power = max(math.log2(seconds[-1] / seconds[-2]), 1)
    return work[-1] * (JOB_SECONDS / seconds[-1]) ** (1 / power)


def compare(folder, command, variants, repetitions):
    estimates = {name: [] for name in variants}

    def timer(name):
        def traced():
            options = ["-o", "job.mpitrace", "--report", "none", *variants[name]]
            seconds = timed_run([MPITRACE, "run", *options, "--", *launch(2, *command)], folder)
            estimates[name].append(100 * json_report(folder / "job.mpitrace")["overhead"]["share"])
            return seconds

        if name in peers():
            return lambda: timed_run(launch(2, *command, preload=peers()[name]), folder)
        return traced

    timers = {name: timer(name) for name in variants}
    seconds = interleave(
        {"untraced": lambda: timed_run(launch(2, *command), folder), **timers}, repetitions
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
