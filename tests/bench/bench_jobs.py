"""The slowdown of whole jobs, start-up included, under mpitrace and under the PMPI tools."""

import math
import os
import re
from functools import partial
from pathlib import Path

from harness import (
    heading,
    interleave,
    launch,
    peers,
    ratios,
    run_job,
    scratch,
    show,
    timed_run,
    under_run,
    workloads_program,
)

from support.tracing import json_report

REPETITIONS = int(os.environ.get("BENCH_JOB_REPETITIONS", "7"))
JOBS = os.environ.get("BENCH_JOBS", "ping_pong polling hpcc lammps").split()
DEFAULT, AGENT, LEAKS = "default", "--recorder agent", "--leaks"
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


# For each job: how to make it, its seconds, the pattern of its loop's time, and its variants with
# their targets for the whole job and for the loop.
PLANS = {
    "ping_pong": (loop("ping_pong"), 1.5, r"(?m)^([\d.]+)$", {DEFAULT: (None, 1.04)}),
    "polling": (loop("polling"), 3, r"(?m)^([\d.]+)$", {DEFAULT: (None, None)}),
    "hpcc": (hpcc, 10, None, {DEFAULT: (1.03, None), LEAKS: (1.3, None)}),
    "lammps": (lammps, 6, r"Loop time of ([\d.]+)", {DEFAULT: (1.04, 1.01)}),
}


def size_for(prepare, folder, wanted_seconds):
    """The amount of work that takes an untraced job so long, by a power law on long runs."""
    work, seconds = [], []
    while len(work) < 2 or seconds[-1] < wanted_seconds / 2:
        work.append(2 ** len(work) / 2)
        seconds.append(timed_run(launch(2, *prepare(folder, work[-1])), folder))
    power = max(math.log2(seconds[-1] / seconds[-2]), 1)
    return work[-1] * (wanted_seconds / seconds[-1]) ** (1 / power)


def run_traced(command, options, folder, estimates):
    result = run_job(under_run(launch(2, *command), *options), folder)
    report = json_report(folder / "job.mpitrace")
    calls = [call for rank in report["ranks"] for call in rank["calls"].values()]
    assert not report["lost"] and not any(call["count_is_lower_bound"] for call in calls)
    estimates.append(100 * report["overhead"]["share"])
    return result


def compare(folder, command, loop_pattern, targets):
    estimates = {name: [] for name in targets}
    runs = {"untraced": partial(run_job, launch(2, *command), folder)}
    for name in targets:
        options = name.split() if name != DEFAULT else []
        runs[name] = partial(run_traced, command, options, folder, estimates[name])
    for name, library in peers().items():
        runs[name] = partial(run_job, launch(2, *command, preload=library), folder)
    results = interleave(runs, REPETITIONS)
    measures = {"whole job": lambda result: result[0]}
    if loop_pattern:
        measures["loop"] = lambda result: float(re.search(loop_pattern, result[1])[1])
    for index, (part, measure) in enumerate(measures.items()):
        seconds = {name: [*map(measure, results[name])] for name in results}
        untraced = seconds.pop("untraced")
        show(f"{part}, untraced", untraced, " s")
        for name, times in seconds.items():
            target = targets.get(name, (None, None))[index]
            show(f"{part}, {name}", ratios(times, untraced), "x", target, 3)
    for name, shares in estimates.items():
        show(f"by its own report, {name}", shares, "%")


def main():
    for name in JOBS:
        prepare, seconds, loop_pattern, targets = PLANS[name]
        with scratch() as folder:
            command = prepare(folder, size_for(prepare, folder, seconds))
            heading(f"On 2 ranks: {name}")
            compare(folder, command, loop_pattern, {**targets, AGENT: targets[DEFAULT]})


if __name__ == "__main__":
    main()
